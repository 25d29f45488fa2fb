"""Record linkage between synthetic rows and real people, for `linkage` and the audit's steps."""

"""What is kept on disk, and the one door to it: saved results, jobs and the classroom."""

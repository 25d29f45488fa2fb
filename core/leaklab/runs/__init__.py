"""Long work: tasks, their cache, saved results, the queue and the executors."""

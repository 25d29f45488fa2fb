"""Long work: tasks, their cache, the executors and the result type. It knows no study."""

"""The lowerings of the ops. Each module adds its rows to the table as it is imported."""

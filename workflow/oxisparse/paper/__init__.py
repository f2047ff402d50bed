"""The paper's method: ranking, ELM, grid, final test, and its tables and claims."""

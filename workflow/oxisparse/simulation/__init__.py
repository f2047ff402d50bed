"""Generate nights, and write them as files. They are no evidence about patients."""

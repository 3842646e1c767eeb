"""The `mixsa` command and its HTTP client. Neither needs torch."""

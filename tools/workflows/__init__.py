"""The source of workflows/ and web/docs/. A UI file and its API twin come from one graph."""

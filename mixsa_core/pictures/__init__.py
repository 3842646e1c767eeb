"""Pictures as tensors and files, and drawings as ink on paper."""

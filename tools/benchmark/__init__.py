"""Times our nodes through a ComfyUI server, beside the paper's procedure and their peers."""

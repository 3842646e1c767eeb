"""ComfyUI nodes, a file a stage. What they ask of ComfyUI itself is in `host`."""

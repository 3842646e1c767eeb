"""The method's steps as ComfyUI runs them: its patcher, samplers, memory manager and folders."""

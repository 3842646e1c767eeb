"""Training and applying concepts with ComfyUI's own UNet, CLIP, VAE and sketch adapter."""

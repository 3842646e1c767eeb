"""From a sketch's pixels to paths, and from paths to SVG."""

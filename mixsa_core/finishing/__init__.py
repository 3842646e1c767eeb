"""From a sketch to ink on paper, a colouring page or a plot."""

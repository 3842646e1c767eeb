"""Drawing with the reference's own marks, by attention on its patches and with no network.

Here a picture is `ink`: a [height, width] map with 0 for paper. Measuring is done in main memory,
and marks are made on whichever device the brush is given.
"""

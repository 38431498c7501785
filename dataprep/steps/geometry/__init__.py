"""What keeps masks and boxes on their images. docs/images.md describes it.

A source that `follows` another is given that source's `Geometry` steps (recipe/geometry.py).
Before them, `Follow` checks each pair. A mask then simply goes through the same steps. Boxes and
labels go through them as objects, which know the size of their image (objects.py).
"""

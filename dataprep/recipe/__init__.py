"""Recipes: their model, and how they are read."""

from dataprep.recipe.loading import Loaded, load_recipe
from dataprep.recipe.model import Recipe

__all__ = ["Loaded", "Recipe", "load_recipe"]

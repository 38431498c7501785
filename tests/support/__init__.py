import os
from pathlib import Path

TOOLS = Path(os.environ.get("TEST_TOOLS") or Path(__file__).parents[2] / ".venv-tools").absolute()

"""Until its callers have switched."""

from evaluation.progress import NotebookBar as NotebookBar
from evaluation.progress import in_notebook as in_notebook

"""Reading data files as people save them."""

from dualforms.data._text import csv_cell
from dualforms.data.dataset import Dataset
from dualforms.data.reader import read
from dualforms.data.scaling import Scaling
from dualforms.data.schema import Schema

__all__ = ["Dataset", "Scaling", "Schema", "csv_cell", "read"]

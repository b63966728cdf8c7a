from .readers.qaplib import read_assignment as read_assignment
from .readers.tsplib import read_tour as read_tour

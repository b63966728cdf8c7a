from .models.histograms import EdgeHistogram as EdgeHistogram
from .models.histograms import NodeHistogram as NodeHistogram
from .models.mallows import Mallows as Mallows
from .models.masked_network import MaskedNetwork as MaskedNetwork
from .models.plackett_luce import PlackettLuce as PlackettLuce
from .models.random_keys import RandomKeys as RandomKeys

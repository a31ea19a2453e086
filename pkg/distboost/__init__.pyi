# The public names, for type checkers and for lazy_loader, which reads this file at import.

from . import datasets as datasets
from . import r as r
from ._core import BUILD as BUILD
from ._util.messages import DataWarning as DataWarning
from ._util.messages import ExtrapolationWarning as ExtrapolationWarning
from ._util.resampling import ResampleError as ResampleError
from .data.folds import Folds as Folds
from .data.genotypes.reading import read_plink as read_plink
from .data.genotypes.table import PlinkTable as PlinkTable
from .data.genotypes.table import open_plink as open_plink
from .families import Copula as Copula
from .families import family as family
from .families.callback.custom import CustomFamily as CustomFamily
from .fit.steps.run import DivergenceError as DivergenceError
from .models import BoostedGAMLSS as BoostedGAMLSS
from .models import BoostedGAMLSSResults as BoostedGAMLSSResults
from .models import BoostedSoftTrees as BoostedSoftTrees
from .models import BoostedSoftTreesResults as BoostedSoftTreesResults
from .models import SoftTree as SoftTree
from .models import SoftTreeResults as SoftTreeResults
from .models import load as load
from .models.comparison import compare as compare
from .results.bootstrap import Bootstrap as Bootstrap
from .results.journal import JournalTable as JournalTable
from .results.publishing import coefficient_table as coefficient_table
from .results.publishing import plot_forest as plot_forest
from .results.splitting import SplitInference as SplitInference
from .results.stability import StabilitySelection as StabilitySelection
from .selection.plink_screening import screen_plink as screen_plink

__version__: str

from . import criteria as criteria
from . import exchange as exchange
from . import inspect as inspect
from . import io as io
from . import model as model
from . import neighbors as neighbors
from . import predict as predict
from . import train as train

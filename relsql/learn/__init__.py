"""scikit-learn transformers, estimators and a splitter. They need the extra `relsql[learn]`."""

from relsql.extras import optional

optional("sklearn", "learn", "relsql.learn")

from relsql.learn.aggregates import AggregateFeatures as AggregateFeatures  # noqa: E402
from relsql.learn.iterated import IteratedClassifier as IteratedClassifier  # noqa: E402
from relsql.learn.kernels import DescriptionKernel as DescriptionKernel  # noqa: E402
from relsql.learn.kernels import KernelPerceptron as KernelPerceptron  # noqa: E402
from relsql.learn.selector import RankSelector as RankSelector  # noqa: E402
from relsql.learn.splitter import HubKFold as HubKFold  # noqa: E402
from relsql.learn.vectorizer import DescriptionVectorizer as DescriptionVectorizer  # noqa: E402
from relsql.learn.winnow import Winnow as Winnow  # noqa: E402

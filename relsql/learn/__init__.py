"""scikit-learn transformers, estimators and a splitter."""

from relsql.learn.aggregates import AggregateFeatures as AggregateFeatures
from relsql.learn.iterated import IteratedClassifier as IteratedClassifier
from relsql.learn.kernels import DescriptionKernel as DescriptionKernel
from relsql.learn.kernels import KernelPerceptron as KernelPerceptron
from relsql.learn.selector import RankSelector as RankSelector
from relsql.learn.splitter import HubKFold as HubKFold
from relsql.learn.vectorizer import DescriptionVectorizer as DescriptionVectorizer
from relsql.learn.winnow import Winnow as Winnow

# The public names. Type checkers read this file, and so does __init__.py.

from .analysis.study import analyse as analyse
from .bart.estimators import BARTClassifier as BARTClassifier
from .bart.estimators import BARTRegressor as BARTRegressor
from .bart.survival import BARTSurvival as BARTSurvival
from .bayesnet.classifier import BMICClassifier as BMICClassifier
from .bdt.classifier import BayesianTreeClassifier as BayesianTreeClassifier
from .decide.information import gap_information as gap_information
from .decide.information import predict_collected as predict_collected
from .decide.information import value_of_information as value_of_information
from .dependence.mic import mic as mic
from .dependence.mic import mic_matrix as mic_matrix
from .dependence.mic import mic_test as mic_test
from .dependence.mic import tic as tic
from .ensemble.regression import StackedRegressor as StackedRegressor
from .ensemble.stacking import StackedClassifier as StackedClassifier
from .ensemble.survival import StackedSurvival as StackedSurvival
from .ensemble.voting import ModelAveragingClassifier as ModelAveragingClassifier
from .ensemble.voting import SoftVoteClassifier as SoftVoteClassifier
from .forest.estimators import BayesianForestClassifier as BayesianForestClassifier
from .forest.estimators import BayesianForestRegressor as BayesianForestRegressor
from .forest.proximity import ProximityForestClassifier as ProximityForestClassifier
from .forest.proximity import ProximityForestRegressor as ProximityForestRegressor
from .missing.ampute import ampute as ampute
from .missing.diagnosis import missing_patterns as missing_patterns
from .missing.diagnosis import missingness_regression as missingness_regression
from .missing.diagnosis import normality_tests as normality_tests
from .missing.little import little_test as little_test
from .missing.mice import MICE as MICE
from .missing.pooling import pool as pool
from .missing.pooling import pool_test as pool_test
from .missing.sensitivity import sensitivity_sweep as sensitivity_sweep
from .missing.sensitivity import tipping_points as tipping_points
from .neural.estimators import BNNClassifier as BNNClassifier
from .neural.estimators import PBNClassifier as PBNClassifier
from .plots.imputation import plot_imputations as plot_imputations
from .plots.imputation import plot_patterns as plot_patterns
from .plots.imputation import plot_residuals as plot_residuals
from .plots.imputation import plot_tipping_point as plot_tipping_point
from .plots.imputation import plot_traces as plot_traces
from .plots.network import plot_network as plot_network
from .plots.tree import plot_tree as plot_tree
from .storage.files import load as load
from .storage.files import save as save
from .table.reading import read_table as read_table

__version__: str

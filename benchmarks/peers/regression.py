"""scikit-learn, SciPy, rapidstats and torchmetrics."""

from benchmarks.peers import on_columns, rapidstats, sklearn, torchmetrics


def scipy(name):
    return on_columns("SciPy", f"scipy.stats.{name}", lambda result: result.statistic)


PEERS = {
    "mse": sklearn("mean_squared_error") | rapidstats("mean_squared_error"),
    "rmse": sklearn("root_mean_squared_error") | rapidstats("root_mean_squared_error"),
    "mae": sklearn("mean_absolute_error"),
    "mape": sklearn("mean_absolute_percentage_error"),
    "smape": torchmetrics("symmetric_mean_absolute_percentage_error"),
    "wape": torchmetrics("weighted_mean_absolute_percentage_error"),
    # None of the libraries has it.
    "mean_error": on_columns("NumPy", "numpy.subtract", lambda residuals: -residuals.mean()),
    "median_ae": sklearn("median_absolute_error"),
    "max_error": sklearn("max_error"),
    "r2": sklearn("r2_score") | rapidstats("r2"),
    "explained_variance": sklearn("explained_variance_score"),
    "rmsle": sklearn("root_mean_squared_log_error"),
    "pinball": sklearn("mean_pinball_loss"),
    "pearson": scipy("pearsonr"),
    "spearman": scipy("spearmanr"),
    "kendall": scipy("kendalltau"),
}

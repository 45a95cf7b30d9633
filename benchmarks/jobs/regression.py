from benchmarks.jobs import Job

SUMMED = """
    mse rmse mae mape smape wape mean_error rmsle pinball r2 explained_variance pearson ccc
    poisson_deviance gamma_deviance tweedie_deviance(power=1.5) d2_tweedie(power=1.5)
"""
ORDERED = "max_error median_ae d2_pinball(quantile=0.9) d2_absolute_error spearman kendall"


def prices(random, size):
    target = random.lognormal(0, 1, size)
    return {"target": target}, lambda: {"prediction": target * random.lognormal(0, 0.3, size)}


JOBS = [Job(SUMMED.split(), prices, 1_000_000), Job(ORDERED.split(), prices, 50_000)]

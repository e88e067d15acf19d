# Writes validation_input.csv and validation_expected.json. Run it in this folder.
suppressMessages({
  library(riskRegression)
  library(survival)
})
set.seed(1)
n <- 300
x <- rnorm(n)
onset <- rexp(n, exp(x) / 40)
leaving <- runif(n, 0, 120)
rows <- data.frame(
  risk = round(plogis(1.3 * x + rnorm(n, 0.2, 0.5)), 2) * 0.98 + 0.01,
  y = rbinom(n, 1, plogis(x)),
  time = ceiling(pmin(onset, leaving)), # whole days, so that events and censorings tie
  event = as.integer(onset <= leaving)
)
write.csv(rows, "validation_input.csv", row.names = FALSE)
rows <- read.csv("validation_input.csv")

horizon <- 30.5
binary <- Score(list(rows$risk), y ~ 1, rows, null.model = FALSE)
timed <- Score(list(rows$risk), Hist(time, event) ~ 1, rows, times = horizon, null.model = FALSE)
bounded <- function(found, score) unlist(found[[score]]$score[1, c(score, "lower", "upper"), with = FALSE])
harrell <- concordance(Surv(time, event) ~ risk, rows, reverse = TRUE)
expected <- list(
  horizon = horizon,
  binary = list(
    auc = bounded(binary, "AUC"),
    brier = bounded(binary, "Brier"),
    calibration_slope = coef(glm(y ~ qlogis(risk), binomial, rows))[[2]],
    calibration_intercept = coef(glm(y ~ offset(qlogis(risk)), binomial, rows))[[1]]
  ),
  survival = list(
    auc = bounded(timed, "AUC"),
    brier = bounded(timed, "Brier"),
    concordance = harrell$concordance + c(0, -1, 1) * qnorm(0.975) * sqrt(harrell$var),
    observed = 1 - summary(survfit(Surv(time, event) ~ 1, rows), times = horizon)$surv
  )
)
jsonlite::write_json(expected, "validation_expected.json", digits = I(17), pretty = TRUE)

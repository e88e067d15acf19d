# Writes regressions_expected.csv from the simulated regressions.csv. Run it in this folder.
library(lme4)
library(survival)
d <- read.csv("regressions.csv", stringsAsFactors = TRUE)
exact <- glm.control(epsilon = 1e-12)
close <- glmerControl("bobyqa", tolPwrss = 1e-12)
sandwich <- function(fit, by) {
  scores <- rowsum(model.matrix(fit) * residuals(fit, "working") * weights(fit, "working"), by)
  crossprod(scores %*% summary(fit)$cov.unscaled) * nrow(scores) / (nrow(scores) - 1)
}
row <- function(formula, weight, fit, covariance = vcov(fit)) {
  mixed <- inherits(fit, "merMod")
  variances <- if (mixed) as.data.frame(VarCorr(fit))$vcov
  data.frame(formula, weight, estimate = c(if (mixed) fixef(fit) else coef(fit), variances),
             std_error = c(sqrt(diag(as.matrix(covariance))), NA * variances))
}
rows <- seq_len(nrow(d))
write.csv(rbind(
  row("y ~ x * arm + I(x^2)", "", lm(y ~ x * arm + I(x^2), d)),
  row("y ~ 0 + kind + x", "", lm(y ~ 0 + kind + x, d)),
  row("sold ~ x + kind", "", glm(sold ~ x + kind, binomial, d, control = exact)),
  row("Poisson(k) ~ x + offset(log(years))", "",
      glm(k ~ x + offset(log(years)), poisson, d, control = exact)),
  row("Poisson(n) ~ x", "", f <- glm(n ~ x, poisson, d, control = exact), sandwich(f, rows)),
  row("y ~ x", "w", f <- glm(y ~ x, gaussian, d, w), sandwich(f, rows)),
  row("sold ~ x + (1 | site)", "w", f <- glm(sold ~ x, quasibinomial, d, w, control = exact),
      sandwich(f, d$site)),
  row("Surv(time, died) ~ x + kind", "", coxph(Surv(time, died) ~ x + kind, d)),
  row("Surv(time, died) ~ x + arm", "w",
      f <- coxph(Surv(time, died) ~ x + arm, d, w, robust = TRUE), vcov(f) * 160 / 159),
  row("Surv(time, died) ~ x + arm + (1 | site)", "",
      f <- coxph(Surv(time, died) ~ x + arm, d, cluster = site), vcov(f) * 25 / 24),
  row("y ~ x + arm + (1 | site)", "", lmer(y ~ x + arm + (1 | site), d)),
  row("sold ~ x + arm + (1 | site)", "",
      glmer(sold ~ x + arm + (1 | site), d, binomial, close, nAGQ = 25)),
  row("Poisson(n) ~ x + offset(log(years)) + (1 | site)", "",
      glmer(n ~ x + offset(log(years)) + (1 | site), d, poisson, close, nAGQ = 25))
), "regressions_expected.csv", row.names = FALSE, na = "")

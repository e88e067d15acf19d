# Times R's BART packages for gapwood.benchmarks.r_peers, on one thread.
# Arguments: FOLDER TASK SEED [SIZES...]
# Reads FOLDER/x, y and new; writes FOLDER/out: the CPU seconds, then one prediction a line.
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- as.integer(arguments[-(1:2)])
set.seed(numbers[1])
read <- function(name) as.matrix(read.table(file.path(arguments[1], name)))
x <- read("x")
y <- read("y")[, 1]
new <- read("new")
timed <- function(work) {
  timing <- system.time(result <- work)
  c(sum(timing[c("user.self", "sys.self")]), result)
}
is_binary <- all(y %in% c(0, 1))
# The means of the new rows, then the lower and the upper ends of their 90% intervals.
summarised <- function(draws, sigma) {
  outcomes <- draws + rnorm(length(draws)) * sigma
  c(colMeans(draws), t(apply(outcomes, 2, quantile, c(0.05, 0.95))))
}

out <- switch(arguments[2],
  # Sizes: burn-in and timed proposals. Nothing is kept, which is dbarts at its fastest.
  one_tree = {
    control <- dbarts::dbartsControl(n.trees = 1L, n.chains = 1L, n.threads = 1L, n.thin = 1000L,
                                     keepTrainingFits = FALSE, updateState = FALSE)
    sampler <- dbarts::dbarts(x, 2 * y - 1, control = control)
    sampler$run(0L, numbers[2] %/% 1000L)
    timed(sampler$run(0L, numbers[3] %/% 1000L))[[1]]
  },
  dbarts = {
    loadNamespace("dbarts")
    timed({
      # With more columns than rows, its first guess of the noise needs a linear fit that fails.
      guess <- if (is_binary || ncol(x) < nrow(x)) NA_real_ else sd(y)
      fit <- dbarts::bart(x, y, new, sigest = guess, keeptrainfits = FALSE, verbose = FALSE)
      if (is_binary) colMeans(pnorm(fit$yhat.test)) else summarised(fit$yhat.test, fit$sigma)
    })
  },
  # The package's advice for wide tables is its sparse prior.
  bart = {
    loadNamespace("BART")
    wide <- ncol(x) > nrow(x)
    timed(if (is_binary) {
      BART::pbart(x, y, new, sparse = wide, nkeeptrain = 0L, nkeeptreedraws = 0L)$prob.test.mean
    } else {
      fit <- BART::wbart(x, y, new, sparse = wide, nkeeptrain = 0L, nkeeptreedraws = 0L)
      summarised(fit$yhat.test, tail(fit$sigma, nrow(fit$yhat.test)))
    })
  },
  # y has the times, then the events. Sizes: periods, kept draws, and iterations for each of them.
  # Gives the ends of the periods, then each new row's survival curve.
  surv_bart = {
    loadNamespace("BART")
    event <- read("y")[, 2]
    ends <- unique(quantile(y[event == 1], seq_len(numbers[2]) / numbers[2]))
    timed({
      fit <- BART::surv.bart(x, times = y, delta = event, x.test = new, events = ends,
                             ndpost = numbers[3], keepevery = numbers[4])
      c(fit$times, fit$surv.test.mean)
    })
  },
  # Sizes: trees and iterations, of which half are burn-in.
  sparse_bart = {
    loadNamespace("BART")
    half <- numbers[3] %/% 2L
    timed(BART::wbart(x, y, new, sparse = TRUE, ntree = numbers[2], nskip = half, ndpost = half,
                      nkeeptrain = 0L, nkeeptest = 0L, nkeeptestmean = 200L,
                      nkeeptreedraws = 0L)$yhat.test.mean)
  }
)
writeLines(format(out, digits = 17), file.path(arguments[1], "out"))

# Times R's BART packages for gapwood.studies.benchmarks.r_peers, on one thread.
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
    timed(colMeans(pnorm(
      dbarts::bart(x, y, new, keeptrainfits = FALSE, verbose = FALSE)$yhat.test
    )))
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

# Times R's mice or jomo for gapwood.benchmarks.imputation.
# Arguments: FOLDER METHOD IMPUTATIONS SWEEPS SEED quickpred|all
# Reads FOLDER/gappy.csv; writes 1.csv, 2.csv, ... and seconds.csv there.
# For the methods jomo and 2l.pan, the first column names the clusters and the rest are numbers.
suppressPackageStartupMessages(library(mice))
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
method <- if (arguments[2] == "default") NULL else arguments[2]
sizes <- as.integer(arguments[3:5])
gappy <- read.csv(file.path(folder, "gappy.csv"), na.strings = "", stringsAsFactors = TRUE)
incomplete <- colSums(is.na(gappy)) > 0
cpu <- function(timing) sum(timing[c("user.self", "sys.self")])

if (identical(method, "jomo")) {
  library(jomo)
  set.seed(sizes[3])
  set_up <- 0
  complete_columns <- cbind(one = 1, gappy[-1][!incomplete[-1]])
  sweeps <- cpu(system.time(
    imputed <- jomo(gappy[incomplete], X = complete_columns, clus = gappy[1], nimp = sizes[1],
                    nburn = sizes[2], nbetween = sizes[2], output = 0)
  ))
  copy <- function(m) replace(gappy, incomplete, imputed[imputed$Imputation == m, names(which(incomplete))])
} else {
  if (identical(method, "2l.pan")) loadNamespace("pan")
  set_up <- cpu(system.time({
    # quickpred's own 0.1 keeps more predictors than a wide table has rows, and takes far longer.
    predictors <- if (arguments[6] == "quickpred") quickpred(gappy, mincor = 0.3) else
      make.predictorMatrix(gappy)
    if (identical(method, "2l.pan")) {
      predictors[, incomplete] <- 3 * predictors[, incomplete]  # with their cluster means
      predictors[-1, 1] <- -2
    }
    started <- mice(gappy, m = sizes[1], maxit = 0, method = method, predictorMatrix = predictors,
                    seed = sizes[3], printFlag = FALSE)
  }))
  sweeps <- cpu(system.time(imputed <- mice.mids(started, maxit = sizes[2], printFlag = FALSE)))
  copy <- function(m) complete(imputed, m)
}

write.csv(data.frame(set_up, sweeps), file.path(folder, "seconds.csv"), row.names = FALSE)
for (m in seq_len(sizes[1])) {
  write.csv(copy(m), file.path(folder, paste0(m, ".csv")), row.names = FALSE, na = "")
}

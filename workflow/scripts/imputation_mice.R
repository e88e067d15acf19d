# Times R's mice for gapwood.benchmarks.imputation.
# Arguments: FOLDER METHOD IMPUTATIONS SWEEPS SEED quickpred|all
# Reads FOLDER/gappy.csv; writes 1.csv, 2.csv, ... and seconds.csv there.
suppressPackageStartupMessages(library(mice))
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
method <- if (arguments[2] == "default") NULL else arguments[2]
sizes <- as.integer(arguments[3:5])
gappy <- read.csv(file.path(folder, "gappy.csv"), na.strings = "", stringsAsFactors = TRUE)

cpu <- function(timing) sum(timing[c("user.self", "sys.self")])
set_up <- cpu(system.time({
  # quickpred's own 0.1 keeps more predictors than a wide table has rows, and takes far longer.
  predictors <- if (arguments[6] == "quickpred") quickpred(gappy, mincor = 0.3) else
    make.predictorMatrix(gappy)
  started <- mice(gappy, m = sizes[1], maxit = 0, method = method, predictorMatrix = predictors,
                  seed = sizes[3], printFlag = FALSE)
}))
sweeps <- cpu(system.time(imputed <- mice.mids(started, maxit = sizes[2], printFlag = FALSE)))

write.csv(data.frame(set_up, sweeps), file.path(folder, "seconds.csv"), row.names = FALSE)
for (m in seq_len(sizes[1])) {
  write.csv(complete(imputed, m), file.path(folder, paste0(m, ".csv")), row.names = FALSE, na = "")
}

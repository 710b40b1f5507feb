# Measures ranger for measure.py, which leaves the job and the arrays in the working folder.

job <- lapply(as.list(read.dcf("job")[1, ]), as.numeric)
doubles <- function(path) readBin(path, "double", file.size(path) / 8)
features <- function(path) {
  matrix(doubles(path), ncol = job$columns, dimnames = list(NULL, paste0("x", 1:job$columns)))
}
X <- features("X")
X_test <- features("X_test")
y <- if (job$classification) factor(doubles("y")) else doubles("y")

grow <- function(X, y) {
  ranger::ranger(
    x = X, y = y, num.trees = job$n_estimators, mtry = job$max_features, min.node.size = 1,
    min.bucket = job$min_samples_leaf, max.depth = job$max_depth, oob.error = FALSE,
    num.threads = job$n_jobs, seed = job$random_state + 1, verbose = FALSE
  )
}
best_time <- function(run, prepare = function() NULL) {
  times <- c()
  while (length(times) == 0 || (length(times) < job$repeats && sum(times) < job$budget)) {
    prepare()
    times <- c(times, system.time(run())[["elapsed"]])
  }
  min(times)
}
megabytes <- function(field) {
  line <- grep(field, readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("[^0-9]", "", line)) * 1024 / 1e6
}

forest <- suppressWarnings(grow(head(X, 300), head(y, 300)))
invisible(gc())
cat("5", file = "/proc/self/clear_refs")
before <- megabytes("VmRSS")
fit <- best_time(function() forest <<- grow(X, y), prepare = function() forest <<- NULL)
memory <- megabytes("VmHWM") - before
answer <- best_time(function() {
  predicted <<- predict(forest, X_test, num.threads = job$n_jobs, verbose = FALSE)$predictions
})

writeBin(as.numeric(as.character(predicted)), "predicted")
writeLines(sprintf(
  '{"fit": %f, "predict": %f, "memory": %f, "saved": %f, "version": "%s"}',
  fit, answer, memory, length(serialize(forest, NULL)) / 1e6, packageVersion("ranger")
), "result")

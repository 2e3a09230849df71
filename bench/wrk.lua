-- wrk's results as one line: requests, failures, seconds, and the median reply in seconds.
done = function(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.write + errors.status + errors.timeout
  io.write(string.format("%d %d %f %f\n", summary.requests, failures, summary.duration / 1e6,
    latency:percentile(50) / 1e6))
end

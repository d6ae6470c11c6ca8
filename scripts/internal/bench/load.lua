-- There is no response function: it would slow wrk and leave the server idle.
-- wrk counts statuses from 400 up by itself.
local requests = {}

function init()
  local tail = " HTTP/1.1\r\nHost: " .. wrk.host .. "\r\n\r\n"
  for slug in io.lines("slugs") do
    requests[#requests + 1] = "GET /" .. slug .. tail
  end
  math.randomseed(os.time())
end

function request()
  return requests[math.random(#requests)]
end

function done(summary)
  local e = summary.errors
  print(string.format("summary: %d %d", summary.requests, e.connect + e.read + e.write + e.status + e.timeout))
end

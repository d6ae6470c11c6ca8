// Stands in for the HTTP interface of a current ClickHouse server, over the engine that chDB embeds.
// It has one account, and no grants, TLS or replicas. Arguments: host, port, folder, user, password.
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const { Session } = require(path.join(process.env.ATAJO_NPM, 'node_modules', 'chdb'));

const [host, port, folder, user, password] = process.argv.slice(2);
const data = path.join(folder, 'data');
const idle = [new Session(data)];
let uploads = 0;

async function run(request, body) {
  if (request.headers.authorization !== 'Basic ' + Buffer.from(`${user}:${password}`).toString('base64')) {
    throw new Error('Code: 516. DB::Exception: Authentication failed: password is incorrect');
  }
  const { query, database = 'default', wait_end_of_query: _, ...settings } = Object.fromEntries(new URL(request.url, 'http://server').searchParams);
  const session = idle.pop() ?? new Session(data);
  const upload = path.join(folder, `rows-${uploads++}${request.headers['content-encoding'] === 'gzip' ? '.gz' : ''}`);
  try {
    session.query('USE `' + database + '`');
    session.query('SET ' + Object.entries({ max_execution_time: 0, ...settings }).map(([name, value]) => `${name} = ${value}`).join(', '));
    let sql = body.toString();
    if (query) {
      fs.writeFileSync(upload, body);
      sql = query.replace(/ FORMAT \w+$/, (format) => ` FROM INFILE '${upload}'${format}`);
    }
    const result = await session.queryAsync(sql, { format: /FORMAT (\w+)$/.exec(sql)?.[1] ?? 'TabSeparated' });
    return result.bytes();
  } finally {
    fs.rmSync(upload, { force: true });
    idle.push(session);
  }
}

http.createServer(async (request, response) => {
  try {
    const chunks = [];
    for await (const chunk of request) chunks.push(chunk);
    response.end(await run(request, Buffer.concat(chunks)));
  } catch (error) {
    response.writeHead(500).end(error.message);
  }
}).listen(Number(port), host);

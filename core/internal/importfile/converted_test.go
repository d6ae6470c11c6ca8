package importfile

import (
	"strings"
	"testing"

	"atajo/internal/admin"
)

const netlifyFile = `# Short links
/home              /
/docs              https://example.com/manual
/caf%C3%A9/	https://example.com/caf%C3%A9	302!  # a comment
https://b.example/x https://example.com/x 308
/                  https://example.com/
/blog/*            https://example.com/news/:splat
/u/:name           https://example.com/:name
/store id=:id      https://example.com/:id 301
/sale              https://example.com/anz 302 Country=au,nz
/api               https://example.com/api 200
`

const golinkFile = `{"Short":"all-hands","Long":"https://example.com/meet","Created":"2022-06-02T18:15:29Z","LastEdit":"0001-01-01T00:00:00Z","Owner":"a@example.com","Clicks":3}
{"Short":"who","Long":"https://example.com/{{.User}}"}
{"Short":"new","Long":"https://example.com/","Locked":true}
`

const mysqlDump = "-- MySQL dump 10.13\n/*!40101 SET NAMES utf8mb4 */;\nDROP TABLE IF EXISTS `yourls_log`;\n" +
	"INSERT INTO `yourls_log` VALUES (1,'2024-05-01 12:00:00','abc','https://a.example/;(','it''s','192.0.2.1','DE');\n" +
	"CREATE TABLE `yourls_url` (\n  `keyword` varchar(100) NOT NULL DEFAULT '',\n  `url` text NOT NULL,\n  `title` text,\n  `timestamp` timestamp NOT NULL DEFAULT current_timestamp(),\n" +
	"  `ip` varchar(41) NOT NULL,\n  `clicks` int(10) unsigned NOT NULL,\n  PRIMARY KEY (`keyword`),\n  KEY `ip` (`ip`)\n) ENGINE=InnoDB;\n" +
	"INSERT INTO `yourls_url` VALUES ('abc','https://example.com/a?x=1','It\\'s (one), \\\"two\\\"; -- #','2024-05-01 12:00:00','192.0.2.1',2),\n" +
	"(0x616243,_utf8mb4 'https://example.com/b',NULL,'2024-05-01 12:00:00','',0);\nUNLOCK TABLES;\n"

func TestFilesOfRedirectsAndDumps(t *testing.T) {
	const yourlsRows = `/abc https://example.com/a?x=1 exactCase:true,title:It's (one), \two\; -- #,createdAt:2024-05-01T12:00:00Z,clicks:2
/abC https://example.com/b exactCase:true,createdAt:2024-05-01T12:00:00Z`
	for name, c := range map[string]struct{ file, want string }{
		"Netlify _redirects": {netlifyFile, `!2
/docs https://example.com/manual exactCase:true,redirectStatus:301
/café https://example.com/caf%C3%A9 exactCase:true
b.example/x https://example.com/x exactCase:true,redirectStatus:308
/  settings:{rootUrl:https://example.com/}
!7
!8
!9
!10
!11`},
		"golink JSON Lines": {golinkFile, "/all-hands https://example.com/meet aliases:[allhands],owner:a@example.com,forwardPath:true,createdAt:2022-06-02T18:15:29Z,clicks:3\n!2\n!3"},
		"YOURLS SQL dump":   {mysqlDump, yourlsRows},
	} {
		for _, file := range []string{c.file, "\ufeff" + strings.ReplaceAll(c.file, "\n", "\r\n"), gzipped(c.file)} {
			if f, rows := read(t, file, admin.Reading{}); show(rows) != c.want || f.Format != name {
				t.Errorf("%s is read as %s:\n%s", name, f.Format, show(rows))
			}
		}
		f, rows := read(t, c.file, admin.Reading{})
		if _, again := read(t, refusals(f, rows), admin.Reading{}); len(again) != len(rows) || again[0].LongURL != rows[0].LongURL && rows[0].Err == nil {
			t.Errorf("the refused rows of %s are read as\n%s", name, show(again))
		}
	}
}

func TestALongLineOfADumpLosesNoRow(t *testing.T) {
	row := ",('a','https://example.com/" + strings.Repeat("x", 1000) + "','','2024-05-01 12:00:00','',0)"
	if _, rows := read(t, "INSERT INTO yourls_url VALUES "+strings.Repeat(row, 2000)[1:]+";", admin.Reading{}); len(rows) != 2000 || strings.Contains(show(rows), "!") {
		t.Errorf("%d rows were read", len(rows))
	}
}

func TestAMessageInADumpHidesNoStatement(t *testing.T) {
	file := mysqlDump + "Warning: a partial dump will include all GTIDs\nINSERT INTO yourls_url VALUES ('last','https://example.com/','','2024-05-01 12:00:00','',0);"
	if _, rows := read(t, file, admin.Reading{}); len(rows) != 3 || rows[2].Code != "last" {
		t.Errorf("got\n%s", show(rows))
	}
}

func TestADumpThatMayHideSomethingIsRefused(t *testing.T) {
	for file, mention := range map[string]string{
		mysqlDump[:len(mysqlDump)-40]:                                                "cut off",
		strings.Replace(mysqlDump, "2),\n", "2)\n", 1):                               "a comma",
		mysqlDump + "INSERT INTO other_url (keyword, url) VALUES ('a','http://a');":  "two tables",
		"INSERT INTO posts VALUES (1,'http://a');":                                   "keyword and url",
		mysqlDump + "INSERT INTO `yourls_expiry` VALUES ('abc','click',5);":          "yourls_expiry",
		mysqlDump + "INSERT INTO yourls_options VALUES (9,'pw_protection','a:1:');":  "pw_protection",
		"INSERT INTO yourls_url (keyword, url, pin) VALUES ('a','http://a','1234');": "pin",
	} {
		if _, err := tryOpen(t, file, admin.Reading{}); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want a mention of %s", err, mention)
		}
	}
}

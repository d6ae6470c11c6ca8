package agent

// The vocabulary is written as switches, which compile to a search by length
// and then by bytes, and need neither setting up nor hashing.

// webView stands for a browser inside an app that does not name itself.
const webView = "WebView"

func cluesOf(word []byte) clue {
	switch string(word) {
	case "android":
		return saysAndroid
	case "cros", "chromebook":
		return saysChromeOS
	case "darwin":
		return saysDarwin
	case "harmonyos", "openharmony":
		return saysHarmonyOS
	case "ios", "iphone", "iph", "ipod", "crios", "edgios", "fxios":
		return saysIOS
	case "ipad", "ipados":
		return saysIPad
	case "linux":
		return saysLinux
	case "mac", "macos":
		return saysMac
	case "macintosh":
		return saysMac | saysMacintosh
	case "windows":
		return saysWindows

	case "mobile", "mobi", "iemobile", "phone", "midp":
		return saysMobile
	case "tablet":
		return saysTablet
	case "tv", "smarttv", "googletv", "appletv", "hbbtv", "crkey", "roku", "bravia", "playstation", "xbox", "nintendo":
		return saysTelevision

	case "applewebkit", "gecko", "presto":
		return saysEngine
	case "msie", "trident", "konqueror":
		return saysEngine | saysOldBrowser
	case "safari":
		return saysSafari
	case "wv":
		return saysWebView

	case "compatible":
		return saysCompatible
	case "dalvik":
		return saysRuntime
	case "http", "https", "www", "mailto": // where to complain
		return saysProgram
	case "headlesschrome", "phantomjs", "jsdom", "selenium", "playwright", "puppeteer", "lighthouse", "wkhtmltopdf",
		"pingdomtms", "gtmetrix", "ptst", "statuscake", "synthetics", "googleother": // programs that drive a real browser
		return saysProgram
	}
	return 0
}

// namesJob reports whether a word ends in what a program does. Most words are
// dismissed by their last letter.
func namesJob(word []byte) bool {
	switch word[len(word)-1] {
	case 'l':
		return endsIn(word, "powershell", "inspectiontool", "crawl")
	case 'n':
		return endsIn(word, "favicon", "scan")
	case 'p':
		return endsIn(word, "http")
	case 'r':
		return endsIn(word, "crawler", "spider", "scraper", "fetcher", "scanner", "checker", "monitor", "validator",
			"archiver", "indexer", "downloader", "renderer", "prerender")
	case 't':
		// Cubot makes phones, and apps repeat the maker outside the model.
		return endsIn(word, "bot", "externalhit", "httpclient", "snippet") && string(word) != "cubot"
	case 'w':
		return endsIn(word, "preview")
	case 'y':
		return endsIn(word, "proxy")
	}
	return false
}

func endsIn(word []byte, endings ...string) bool {
	for _, ending := range endings {
		if start := len(word) - len(ending); start >= 0 && string(word[start:]) == ending {
			return true
		}
	}
	return false
}

func nameOf(word []byte) (string, rank) {
	switch string(word) {
	case "chrome", "crios", "chromium":
		return "Chrome", rankBase
	case "firefox", "fxios":
		return "Firefox", rankBase
	case "msie", "trident":
		return "Internet Explorer", rankBase
	case "opera": // the old name, which others borrow
		return "Opera", rankBase

	case "brave":
		return "Brave", rankDerived
	case "duckduckgo", "ddg":
		return "DuckDuckGo", rankDerived
	case "edg", "edge", "edga", "edgios":
		return "Edge", rankDerived
	case "huaweibrowser":
		return "Huawei Browser", rankDerived
	case "miuibrowser":
		return "Mi Browser", rankDerived
	case "opr", "opx", "opt", "opios":
		return "Opera", rankDerived
	case "qqbrowser", "mqqbrowser":
		return "QQ Browser", rankDerived
	case "samsungbrowser":
		return "Samsung Internet", rankDerived
	case "silk":
		return "Silk", rankDerived
	case "ucbrowser", "ucmobile":
		return "UC Browser", rankDerived
	case "vivaldi":
		return "Vivaldi", rankDerived
	case "whale":
		return "Whale", rankDerived
	case "yabrowser", "yasearchbrowser":
		return "Yandex Browser", rankDerived

	case "fban", "fbav", "facebook":
		return "Facebook", rankApp
	case "gsa", "googleapp", "google":
		return "Google", rankApp
	case "instagram":
		return "Instagram", rankApp
	case "kakaotalk":
		return "KakaoTalk", rankApp
	case "line":
		return "LINE", rankApp
	case "linkedinapp":
		return "LinkedIn", rankApp
	case "naver":
		return "Naver", rankApp
	case "outlook":
		return "Outlook", rankApp
	case "pinterest":
		return "Pinterest", rankApp
	case "reddit":
		return "Reddit", rankApp
	case "snapchat":
		return "Snapchat", rankApp
	case "telegram":
		return "Telegram", rankApp
	case "barcelona":
		return "Threads", rankApp
	case "thunderbird":
		return "Thunderbird", rankApp
	case "tiktok", "bytedancewebview", "musical", "trill":
		return "TikTok", rankApp
	case "micromessenger", "wechat":
		return "WeChat", rankApp
	case "weibo":
		return "Weibo", rankApp
	case "whatsapp":
		return "WhatsApp", rankApp
	case "twitter", "twitterandroid":
		return "X", rankApp
	case "zalo":
		return "Zalo", rankApp
	}
	return "", rankNone
}

// Package agent tells from a User-Agent header what a visitor is using, and
// whether it is a person at all.
//
// Programs are too many to list, so the burden of proof is on the header. It is
// a person's if it has the shape of a browser or of an app on a known system,
// and no sign of a program: a contact address, a word for a job such as "bot"
// or "preview", or a claim to be merely "compatible". A program that copies a
// browser's header exactly passes for a person.
package agent

import "strings"

// Devices.
const (
	Desktop = "desktop"
	Mobile  = "mobile"
	Tablet  = "tablet"
)

// Devices returns all of those.
func Devices() []string { return []string{Desktop, Mobile, Tablet} }

// Systems. IOS includes iPadOS.
const (
	Android   = "android"
	ChromeOS  = "chromeos"
	HarmonyOS = "harmonyos"
	IOS       = "ios"
	Linux     = "linux"
	MacOS     = "macos"
	Windows   = "windows"
)

// MaxHeader is how many bytes of a header are read.
const MaxHeader = 512

// Agent is what a header tells. Each string is empty when unknown, and otherwise
// a constant: the values are few, and none keeps the header in memory.
type Agent struct {
	Device  string // empty for televisions and consoles too
	System  string
	Browser string // or the app that the browser is inside; empty for a bot
	Bot     bool   // a crawler, a link preview, a monitor or an HTTP library
}

// Parse reads a User-Agent header in one pass, without allocating. A bot has
// the device and the system that it claims.
func Parse(userAgent string) Agent {
	e := gather(userAgent[:min(len(userAgent), MaxHeader)])
	a := Agent{System: e.system()}
	a.Device = e.device(a.System)
	a.Bot = !e.person(a.System, strings.HasPrefix(userAgent, "Mozilla/"))
	if !a.Bot {
		a.Browser = e.browser(a.System)
	}
	return a
}

// system tries the most specific first, because systems pose as their elders:
// Android says Linux, and iOS says Mac OS X.
func (e *evidence) system() string {
	switch {
	case e.has(saysWindows):
		return Windows
	case e.has(saysChromeOS):
		return ChromeOS
	case e.has(saysHarmonyOS):
		return HarmonyOS
	case e.has(saysAndroid):
		return Android
	case e.has(saysIOS | saysIPad):
		return IOS
	case e.has(saysMac):
		return MacOS
	case e.has(saysDarwin):
		return IOS
	case e.has(saysLinux):
		return Linux
	}
	return ""
}

func (e *evidence) device(system string) string {
	if e.has(saysTelevision) {
		return ""
	}
	switch system {
	case IOS:
		// An iPad that asks for desktop pages poses as a Mac.
		if e.has(saysIPad | saysTablet | saysMacintosh) {
			return Tablet
		}
		return Mobile
	case Android, HarmonyOS:
		// A browser on a tablet differs from one on a phone only in leaving out "Mobile".
		if e.has(saysTablet) || e.has(saysEngine) && !e.has(saysMobile) {
			return Tablet
		}
		return Mobile
	case ChromeOS, MacOS:
		return Desktop
	}
	switch {
	case e.has(saysMobile):
		return Mobile
	case system != "":
		return Desktop
	}
	return ""
}

func (e *evidence) person(system string, mozilla bool) bool {
	switch {
	case e.has(saysProgram), e.has(saysCompatible) && !e.has(saysOldBrowser):
		return false
	case mozilla:
		return system != "" || e.has(saysEngine|saysTelevision)
	case e.rank > rankNone:
		// An app's bare name is what its servers send when they fetch a preview.
		return system != "" || e.has(saysEngine)
	}
	// Libraries name desktop systems too, but only apps name a phone's.
	return e.has(saysIOS|saysIPad|saysAndroid) && !e.has(saysRuntime)
}

func (e *evidence) browser(system string) string {
	switch {
	case e.rank <= rankBase && e.has(saysWebView):
		return webView
	case e.rank > rankNone:
		return e.name
	case system != IOS && system != MacOS:
		// Nearly every browser says Safari, which runs only on Apple's systems.
		return ""
	case e.has(saysSafari):
		return "Safari"
	case e.has(saysEngine):
		return webView
	}
	return ""
}

package words

// The lists are switch statements, which the compiler turns into a binary search
// that needs no table to be built. Every word is in lower-case ASCII, and has
// from shortest to longest letters.
const (
	shortest = 3
	longest  = 16
)

// isOffensive lists the obscenities and slurs that have no common innocent use.
// Aliases are matched by whole words, so each form of a word is listed.
func isOffensive(word []byte) bool {
	switch string(word) {
	case "arse", "arsehole", "arseholes", "ass", "asshole", "assholes", "dumbass",
		"bitch", "bitches", "blowjob", "blowjobs", "bollocks", "bullshit",
		"cocksucker", "cocksuckers", "cumshot", "cunt", "cunts", "dickhead", "dickheads",
		"fuck", "fucked", "fucker", "fuckers", "fuckin", "fucking", "fuckoff", "fucks", "fuckyou",
		"gangbang", "handjob", "jizz", "motherfucker", "motherfuckers", "motherfucking",
		"shit", "shithead", "shithole", "shits", "shitty", "slut", "sluts", "titties",
		"twat", "twats", "wank", "wanker", "wankers", "whore", "whores":
		return true
	case "beaner", "beaners", "darkie", "fag", "faggot", "faggots", "fags", "gook", "gooks",
		"kike", "kikes", "nigga", "niggas", "nigger", "niggers", "paki", "pakis",
		"raghead", "ragheads", "retard", "retarded", "retards", "shemale", "spics",
		"towelhead", "towelheads", "tranny", "wetback", "wetbacks", "wog", "wogs":
		return true
	}
	return false
}

// isUnwelcome adds the words that a person may have good reason to choose, as in
// "moby-dick" or "maine-coon", but that nobody wants to be handed in a code.
func isUnwelcome(word []byte) bool {
	switch string(word) {
	case "anal", "anus", "boob", "chink", "clit", "cock", "coon", "cum", "dick", "dildo",
		"dyke", "fck", "fuk", "homo", "jap", "kkk", "nazi", "negro", "nig", "penis", "piss",
		"porn", "pussy", "rape", "sex", "spic", "tit", "vagina":
		return true
	}
	return isOffensive(word)
}

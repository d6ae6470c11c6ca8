package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// loggedClick is a visit to s.example, as Chromium's network log has it.
type loggedClick struct {
	milliseconds float64 // from the first packet for the server, by TCP or UDP, to the redirect's headers
	route        route
}

// route is where and how a request was sent.
type route struct {
	host  string
	http3 bool
}

type netLog struct {
	Constants struct{ LogEventTypes map[string]int }
	Events    []struct {
		Type   int
		Time   float64 `json:",string"`
		Source struct{ ID int }
		Params json.RawMessage
	}
}

func readNetLog(path string) (clicks []loggedClick, _ error) {
	var logged netLog
	text, err := os.ReadFile(path)
	if err == nil {
		// Each event is a line. A signal leaves the list of them open, and may cut off the last, which follow the last click.
		text = text[:max(0, bytes.LastIndex(text, []byte(",\n{")))]
		err = json.Unmarshal(append(text, "]}"...), &logged)
	}
	if err != nil {
		return nil, fmt.Errorf("the browser's network log: %w", err)
	}
	names := map[int]string{}
	for name, number := range logged.Constants.LogEventTypes {
		names[number] = name
	}
	var request int // the source of the click that is under way, or 0
	var began float64
	var taken route
	peers := map[int]string{} // the hosts of UDP sockets
	for _, e := range logged.Events {
		var params struct{ URL, Address string }
		_ = json.Unmarshal(e.Params, &params) // other events have other parameters, or none
		host, port, _ := strings.Cut(params.Address, ":")
		if port == "53" || host == homeHost {
			continue
		}
		switch name := names[e.Type]; {
		case name == "URL_REQUEST_START_JOB" && strings.HasPrefix(params.URL, "https://s.example"):
			request, began, taken = e.Source.ID, 0, route{}
		case name == "UDP_CONNECT" && host != "":
			peers[e.Source.ID] = host
		case request == 0:
		case began == 0 && name == "TCP_CONNECT_ATTEMPT" && host != "":
			began, taken.host = e.Time, host
		case began == 0 && name == "UDP_BYTES_SENT" && peers[e.Source.ID] != "":
			began, taken.host = e.Time, peers[e.Source.ID]
		case e.Source.ID != request:
		case strings.HasSuffix(name, "_SEND_REQUEST_HEADERS"): // again, if the first way has failed
			taken.http3 = strings.Contains(name, "QUIC")
		case name == "HTTP_TRANSACTION_READ_RESPONSE_HEADERS":
			if began == 0 {
				return nil, fmt.Errorf("click %d made no new connection", len(clicks)+1)
			}
			clicks, request = append(clicks, loggedClick{e.Time - began, taken}), 0
		}
	}
	return clicks, nil
}

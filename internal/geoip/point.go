package geoip

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const earthRadius = 6371 // kilometres

// Point is a place on Earth.
type Point struct {
	latitude, longitude float64
	x, y, z             float64 // on the unit sphere
}

// ParsePoint reads "LATITUDE,LONGITUDE" in degrees.
func ParsePoint(text string) (Point, error) {
	first, second, _ := strings.Cut(text, ",")
	latitude, err1 := strconv.ParseFloat(strings.TrimSpace(first), 64)
	longitude, err2 := strconv.ParseFloat(strings.TrimSpace(second), 64)
	if onEarth := math.Abs(latitude) <= 90 && math.Abs(longitude) <= 180; err1 != nil || err2 != nil || !onEarth {
		return Point{}, fmt.Errorf("%.40q is not a latitude and longitude in degrees, such as 48.9,2.4", text)
	}
	z, radius := math.Sincos(latitude * math.Pi / 180)
	y, x := math.Sincos(longitude * math.Pi / 180)
	return Point{latitude, longitude, radius * x, radius * y, z}, nil
}

func (p Point) String() string { return fmt.Sprintf("%g,%g", p.latitude, p.longitude) }

// Nearness is 1 for the same point and -1 for opposite ones. It orders points as
// Kilometres does, without the trigonometry.
func (p *Point) Nearness(q *Point) float64 { return p.x*q.x + p.y*q.y + p.z*q.z }

// Kilometres returns the distance over the surface.
func (p *Point) Kilometres(q *Point) float64 {
	return earthRadius * math.Acos(max(-1, min(1, p.Nearness(q))))
}

// Adds a scene in which Go calls C, and C calls back.
package main

// void in_c(int rounds);
import "C"

//export calledBack
func calledBack(rounds C.int) { spin(int(rounds)) }

//go:noinline
func callC(rounds int) { C.in_c(C.int(rounds)) }

func init() { scenes = append(scenes, callC) }

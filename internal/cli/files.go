package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"example.com/curfew/internal/demo"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/service"
)

// loadConfig returns the config in fileName, or the stored config if fileName is empty.
func (a *app) loadConfig(ctx context.Context, fileName string) (*config.Config, error) {
	if fileName != "" {
		file, err := readConfigFile(fileName)
		return file.Config, err
	}
	svc, err := a.newService(ctx)
	if err != nil {
		return nil, err
	}
	return svc.LoadConfig(ctx)
}

// parseConfigFile reads and parses a config file. If the file is invalid, the error is a [config.ValidationErrors].
func parseConfigFile(fileName string) (file service.ConfigFile, err error) {
	if file.Text, err = format.ReadTextFile(fileName, config.MaxSize); errors.Is(err, format.ErrFileTooLarge) {
		return file, config.ValidationErrors{{Line: 1, Column: 1, Message: config.TooLargeMessage}}
	} else if err != nil {
		return file, err
	}
	file.Config, err = config.Parse(file.Text)
	return file, err
}

// readConfigFile is like parseConfigFile, but reports an invalid file as a problem with its lines.
func readConfigFile(fileName string) (service.ConfigFile, error) {
	file, err := parseConfigFile(fileName)
	if problems, ok := errors.AsType[config.ValidationErrors](err); ok {
		var lines strings.Builder
		for _, problem := range problems {
			fmt.Fprintf(&lines, "\n%s:%s", fileName, problem)
		}
		err = service.NewProblemf("%s has %s:%s", fileName, format.FormatCount(len(problems), "problem"), &lines)
	}
	return file, err
}

func readConfigText(fileName string) ([]byte, error) {
	file, err := readConfigFile(fileName)
	return file.Text, err
}

// readFleetFile returns the clusters in fileName, or the built-in fleet if fileName is empty.
func readFleetFile(fileName string) ([]emulator.Cluster, error) {
	if fileName == "" {
		return demo.NewDefaultFleet(), nil
	}
	return demo.ReadFleet(fileName)
}

// createFile writes text to a new file, and fails if fileName exists.
func createFile(fileName, text string) error {
	file, err := os.OpenFile(fileName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists and was not overwritten: choose another file with --output", fileName)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

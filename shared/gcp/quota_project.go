package gcp

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"google.golang.org/api/googleapi"
)

const quotaProjectHeader = "X-Goog-User-Project"

// describeQuotaProjectFix returns the fix for err if quotaProject can be its cause, and otherwise "".
func describeQuotaProjectFix(err error, quotaProject string) string {
	const changeProject = "run `gcloud auth application-default set-quota-project PROJECT` with the project that curfew is deployed in"
	if reason, _ := getErrorInfo(err); reason == "USER_PROJECT_DENIED" {
		return fmt.Sprintf("your credentials may not use their quota project %s: %s, or request roles/serviceusage.serviceUsageConsumer", quotaProject, changeProject)
	}
	api, project := GetDisabledAPI(err)
	// A project number cannot be compared with quotaProject without another API call.
	if _, parseErr := strconv.ParseUint(project, 10, 64); project != quotaProject && parseErr != nil {
		return ""
	}
	return fmt.Sprintf("%s is disabled in project %s, and your credentials use the quota project %s: run `gcloud services enable %[1]s --project=%[2]s`, or %[4]s",
		api, project, quotaProject, changeProject)
}

// quotaProjectTransport prefixes the fix to the message of an error that the quota project
// of the application default credentials causes, so that every client reports it.
type quotaProjectTransport struct{ next http.RoundTripper }

func (t quotaProjectTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	quotaProject := request.Header.Get(quotaProjectHeader)
	if err != nil || quotaProject == "" || response.StatusCode != http.StatusForbidden {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	var decoded struct {
		Error struct {
			Message string         `json:"message"`
			Other   jsontext.Value `json:",embed"`
		} `json:"error"`
	}
	fix := describeQuotaProjectFix(googleapi.CheckResponseWithBody(response, body), quotaProject)
	if fix != "" && json.Unmarshal(body, &decoded) == nil {
		decoded.Error.Message = fix + ". " + decoded.Error.Message
		if body, err = json.Marshal(decoded); err != nil {
			return nil, err
		}
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return response, nil
}

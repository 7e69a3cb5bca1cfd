package doctor

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// reportResponse is the output of `curfew doctor --json`. Its keys and status values are a stable interface.
type reportResponse struct {
	Results   []resultResponse `json:"findings"`
	Terraform bool             `json:"terraform"`
}

type resultResponse struct {
	Subject string   `json:"subject"`
	Status  string   `json:"status"`
	Detail  string   `json:"detail,omitzero"`
	Fix     []string `json:"fix,omitempty"`
}

var responseStatuses = map[Status]string{StatusOK: "ok", StatusFailed: "fault", StatusUnchecked: "unchecked"}

// MarshalJSONTo encodes the report in the format of `curfew doctor --json`.
func (r Report) MarshalJSONTo(encoder *jsontext.Encoder) error {
	response := reportResponse{Terraform: r.Terraform}
	for _, result := range r.Results {
		item := resultResponse{Subject: result.Subject, Status: responseStatuses[result.Status], Detail: result.Detail}
		for _, command := range result.Fix {
			item.Fix = append(item.Fix, command.String())
		}
		response.Results = append(response.Results, item)
	}
	return json.MarshalEncode(encoder, response)
}

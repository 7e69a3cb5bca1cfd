# Hourly Google Cloud list prices, for `curfew report --prices FILE`.
#
# The rates, factors and Spot fractions were calculated from the prices that
# github.com/Cyclenerd/google-cloud-pricing-cost-calculator (Apache-2.0) read from
# Google's Cloud Billing Catalog API on 2026-07-30.
# Unpriced, because that source has no us-central1 price for them:
# a3-megagpu, a3-ultragpu, a3-edgegpu, A4, A4X, H4D, M4N, X4 and TPUs.
date: 2026-07-30
source: Google Cloud list prices
currency: USD

# The next three sections are the us-central1 prices on Google's pricing pages, not from the source above.
# Autopilot pods, per requested vCPU and GiB. A compute class that is not listed is unpriced.
autopilot:
  regions_from: e2 # an approximation: the family whose regional multipliers apply
  ephemeral_gib: 0.0001389
  classes:
    default: {vcpu: 0.0445, gib: 0.0049225, spot_vcpu: 0.0133, spot_gib: 0.0014767}
    balanced: {vcpu: 0.0645, gib: 0.0071354}

# Cloud SQL. vcpu and gib price the custom and db-n1 tiers of the Enterprise edition; tiers prices any tier by name.
cloudsql:
  vcpu: 0.0413
  gib: 0.007
  high_availability: 2 # multiplier
  tiers: {db-f1-micro: 0.0105, db-g1-small: 0.035}

# A public IPv4 address that a stopped database or VM keeps.
idle_ip: 0.01

# vcpu, gib  on-demand price of one vCPU and of one GiB of memory in us-central1
# memory     GiB per vCPU for each machine class
# spot       Spot price as a fraction of the on-demand price
# regions    multiplier and Spot fraction by region; the family is unpriced in any other region
families:
  e2:
    vcpu: 0.021812
    gib: 0.002924
    memory: {standard: 4, highmem: 8, highcpu: 1}
    spot: 0.600
    regions:
      africa-south1: {factor: 1.1, spot: 0.310}
      asia-east1: {factor: 1.158, spot: 0.523}
      asia-east2: {factor: 1.399, spot: 0.207}
      asia-northeast1: {factor: 1.283, spot: 0.600}
      asia-northeast2: {factor: 1.283, spot: 0.262}
      asia-northeast3: {factor: 1.283, spot: 0.358}
      asia-south1: {factor: 1.201, spot: 0.600}
      asia-south2: {factor: 1.201, spot: 0.429}
      asia-southeast1: {factor: 1.234, spot: 0.522}
      asia-southeast2: {factor: 1.345, spot: 0.210}
      australia-southeast1: {factor: 1.419, spot: 0.466}
      australia-southeast2: {factor: 1.206, spot: 0.500}
      europe-central2: {factor: 1.21, spot: 0.287}
      europe-north1: {factor: 1.101, spot: 0.266}
      europe-north2: {factor: 1.05, spot: 0.245}
      europe-southwest1: {factor: 1.18, spot: 0.522}
      europe-west1: {factor: 1.1, spot: 0.484}
      europe-west10: {factor: 1.288, spot: 0.161}
      europe-west12: {factor: 1.29, spot: 0.252}
      europe-west2: {factor: 1.288, spot: 0.317}
      europe-west3: {factor: 1.288, spot: 0.486}
      europe-west4: {factor: 1.101, spot: 0.478}
      europe-west6: {factor: 1.31, spot: 0.393}
      europe-west8: {factor: 1.16, spot: 0.454}
      europe-west9: {factor: 1.16, spot: 0.494}
      me-central1: {factor: 1.215, spot: 0.377}
      me-central2: {factor: 1.6, spot: 0.520}
      me-west1: {factor: 1.1, spot: 0.494}
      northamerica-northeast1: {factor: 1.101, spot: 0.297}
      northamerica-northeast2: {factor: 1.101, spot: 0.191}
      northamerica-south1: {factor: 1.09, spot: 0.361}
      southamerica-east1: {factor: 1.587, spot: 0.183}
      southamerica-west1: {factor: 1.43, spot: 0.346}
      us-central1: {factor: 1, spot: 0.600}
      us-east1: {factor: 1, spot: 0.600}
      us-east4: {factor: 1.126, spot: 0.548}
      us-east5: {factor: 1, spot: 0.347}
      us-south1: {factor: 1.18, spot: 0.322}
      us-west1: {factor: 1, spot: 0.600}
      us-west2: {factor: 1.201, spot: 0.308}
      us-west3: {factor: 1.201, spot: 0.263}
      us-west4: {factor: 1.126, spot: 0.120}
  n1:
    vcpu: 0.031611
    gib: 0.004237
    memory: {standard: 3.75, highmem: 6.5, highcpu: 0.9}
    spot: 0.353
    regions:
      africa-south1: {factor: 1.1, spot: 0.090}
      asia-east1: {factor: 1.158, spot: 0.196}
      asia-east2: {factor: 1.399, spot: 0.215}
      asia-northeast1: {factor: 1.283, spot: 0.332}
      asia-northeast2: {factor: 1.283, spot: 0.352}
      asia-northeast3: {factor: 1.283, spot: 0.389}
      asia-south1: {factor: 1.201, spot: 0.241}
      asia-south2: {factor: 1.201, spot: 0.219}
      asia-southeast1: {factor: 1.234, spot: 0.200}
      asia-southeast2: {factor: 1.345, spot: 0.150}
      australia-southeast1: {factor: 1.419, spot: 0.323}
      australia-southeast2: {factor: 1.419, spot: 0.201}
      europe-central2: {factor: 1.21, spot: 0.238}
      europe-north1: {factor: 1.101, spot: 0.312}
      europe-southwest1: {factor: 1.18, spot: 0.090}
      europe-west1: {factor: 1.1, spot: 0.417}
      europe-west10: {factor: 1.288, spot: 0.090}
      europe-west12: {factor: 1.29, spot: 0.126}
      europe-west2: {factor: 1.288, spot: 0.261}
      europe-west3: {factor: 1.288, spot: 0.352}
      europe-west4: {factor: 1.101, spot: 0.581}
      europe-west6: {factor: 1.31, spot: 0.316}
      europe-west8: {factor: 1.16, spot: 0.090}
      europe-west9: {factor: 1.16, spot: 0.090}
      me-central1: {factor: 1.215, spot: 0.091}
      me-central2: {factor: 1.6, spot: 0.126}
      me-west1: {factor: 1.1, spot: 0.377}
      northamerica-northeast1: {factor: 1.101, spot: 0.547}
      northamerica-northeast2: {factor: 1.101, spot: 0.384}
      southamerica-east1: {factor: 1.587, spot: 0.209}
      southamerica-west1: {factor: 1.43, spot: 0.090}
      us-central1: {factor: 1, spot: 0.353}
      us-east1: {factor: 1, spot: 0.353}
      us-east4: {factor: 1.126, spot: 0.256}
      us-east5: {factor: 1, spot: 0.163}
      us-south1: {factor: 1.18, spot: 0.090}
      us-west1: {factor: 1, spot: 0.353}
      us-west2: {factor: 1.201, spot: 0.405}
      us-west3: {factor: 1.201, spot: 0.351}
      us-west4: {factor: 1.126, spot: 0.284}
  n2:
    vcpu: 0.031611
    gib: 0.004237
    memory: {standard: 4, highmem: 8, highcpu: 1}
    spot: 0.474
    regions:
      africa-south1: {factor: 1.1, spot: 0.337}
      asia-east1: {factor: 1.158, spot: 0.372}
      asia-east2: {factor: 1.399, spot: 0.319}
      asia-northeast1: {factor: 1.283, spot: 0.262}
      asia-northeast2: {factor: 1.284, spot: 0.246}
      asia-northeast3: {factor: 1.284, spot: 0.327}
      asia-south1: {factor: 1.201, spot: 0.304}
      asia-south2: {factor: 1.201, spot: 0.090}
      asia-southeast1: {factor: 1.234, spot: 0.389}
      asia-southeast2: {factor: 1.345, spot: 0.522}
      australia-southeast1: {factor: 1.419, spot: 0.383}
      australia-southeast2: {factor: 1.206, spot: 0.374}
      europe-central2: {factor: 1.21, spot: 0.289}
      europe-north1: {factor: 1.101, spot: 0.471}
      europe-southwest1: {factor: 1.18, spot: 0.226}
      europe-west1: {factor: 1.1, spot: 0.219}
      europe-west10: {factor: 1.288, spot: 0.193}
      europe-west12: {factor: 1.29, spot: 0.170}
      europe-west2: {factor: 1.288, spot: 0.202}
      europe-west3: {factor: 1.288, spot: 0.398}
      europe-west4: {factor: 1.101, spot: 0.364}
      europe-west6: {factor: 1.31, spot: 0.322}
      europe-west8: {factor: 1.16, spot: 0.122}
      europe-west9: {factor: 1.16, spot: 0.247}
      me-central1: {factor: 1.215, spot: 0.235}
      me-central2: {factor: 1.6, spot: 0.151}
      me-west1: {factor: 1.1, spot: 0.449}
      northamerica-northeast1: {factor: 1.101, spot: 0.316}
      northamerica-northeast2: {factor: 1.101, spot: 0.090}
      southamerica-east1: {factor: 1.587, spot: 0.203}
      southamerica-west1: {factor: 1.43, spot: 0.237}
      us-central1: {factor: 1, spot: 0.474}
      us-east1: {factor: 1, spot: 0.474}
      us-east4: {factor: 1.126, spot: 0.229}
      us-east5: {factor: 1, spot: 0.473}
      us-south1: {factor: 1.18, spot: 0.223}
      us-west1: {factor: 1, spot: 0.474}
      us-west2: {factor: 1.201, spot: 0.327}
      us-west3: {factor: 1.201, spot: 0.338}
      us-west4: {factor: 1.126, spot: 0.513}
  n2d:
    vcpu: 0.027502
    gib: 0.003686
    memory: {standard: 4, highmem: 8, highcpu: 1}
    spot: 0.289
    regions:
      africa-south1: {factor: 1.1, spot: 0.484}
      asia-east1: {factor: 1.158, spot: 0.524}
      asia-east2: {factor: 1.399, spot: 0.330}
      asia-northeast1: {factor: 1.283, spot: 0.422}
      asia-northeast2: {factor: 1.284, spot: 0.154}
      asia-northeast3: {factor: 1.284, spot: 0.177}
      asia-south1: {factor: 0.66, spot: 0.547}
      asia-south2: {factor: 1.201, spot: 0.526}
      asia-southeast1: {factor: 1.234, spot: 0.205}
      asia-southeast2: {factor: 1.345, spot: 0.281}
      australia-southeast1: {factor: 1.419, spot: 0.433}
      australia-southeast2: {factor: 1.206, spot: 0.250}
      europe-central2: {factor: 1.21, spot: 0.580}
      europe-north1: {factor: 1.101, spot: 0.338}
      europe-southwest1: {factor: 1.18, spot: 0.600}
      europe-west1: {factor: 1.1, spot: 0.434}
      europe-west10: {factor: 1.288, spot: 0.132}
      europe-west12: {factor: 1.29, spot: 0.154}
      europe-west2: {factor: 1.288, spot: 0.400}
      europe-west3: {factor: 1.288, spot: 0.600}
      europe-west4: {factor: 1.101, spot: 0.350}
      europe-west6: {factor: 1.31, spot: 0.393}
      europe-west8: {factor: 1.16, spot: 0.177}
      europe-west9: {factor: 1.16, spot: 0.270}
      me-central1: {factor: 1.215, spot: 0.273}
      me-central2: {factor: 1.6, spot: 0.155}
      me-west1: {factor: 1.1, spot: 0.205}
      northamerica-northeast1: {factor: 1.101, spot: 0.544}
      northamerica-northeast2: {factor: 1.101, spot: 0.386}
      southamerica-east1: {factor: 1.587, spot: 0.215}
      southamerica-west1: {factor: 1.43, spot: 0.178}
      us-central1: {factor: 1, spot: 0.289}
      us-east1: {factor: 1, spot: 0.289}
      us-east4: {factor: 1.126, spot: 0.510}
      us-east5: {factor: 1, spot: 0.233}
      us-south1: {factor: 1.18, spot: 0.287}
      us-west1: {factor: 1, spot: 0.289}
      us-west2: {factor: 1.201, spot: 0.461}
      us-west3: {factor: 1.201, spot: 0.276}
      us-west4: {factor: 1.126, spot: 0.237}
  n4:
    vcpu: 0.03119
    gib: 0.00354
    memory: {standard: 4, highmem: 8, highcpu: 2}
    spot: 0.494
    regions:
      africa-south1: {factor: 1.101, spot: 0.319}
      asia-east1: {factor: 1.158, spot: 0.524}
      asia-east2: {factor: 1.399, spot: 0.151}
      asia-northeast1: {factor: 1.284, spot: 0.524}
      asia-northeast2: {factor: 1.284, spot: 0.303}
      asia-northeast3: {factor: 1.284, spot: 0.459}
      asia-south1: {factor: 1.04, spot: 0.364}
      asia-south2: {factor: 1.04, spot: 0.234}
      asia-southeast1: {factor: 1.234, spot: 0.455}
      asia-southeast2: {factor: 1.345, spot: 0.452}
      asia-southeast3: {factor: 1.05, spot: 0.318}
      australia-southeast1: {factor: 1.25, spot: 0.439}
      australia-southeast2: {factor: 1.3, spot: 0.293}
      europe-central2: {factor: 1.21, spot: 0.465}
      europe-north1: {factor: 1.101, spot: 0.418}
      europe-north2: {factor: 1.05, spot: 0.377}
      europe-southwest1: {factor: 1.18, spot: 0.254}
      europe-west1: {factor: 1.101, spot: 0.147}
      europe-west2: {factor: 1.14, spot: 0.353}
      europe-west3: {factor: 1.18, spot: 0.460}
      europe-west4: {factor: 1.05, spot: 0.224}
      europe-west6: {factor: 1.31, spot: 0.426}
      europe-west8: {factor: 1.16, spot: 0.257}
      europe-west9: {factor: 1.16, spot: 0.300}
      me-central1: {factor: 1.215, spot: 0.417}
      me-central2: {factor: 1.6, spot: 0.176}
      me-west1: {factor: 1.1, spot: 0.328}
      northamerica-northeast1: {factor: 1.101, spot: 0.271}
      northamerica-northeast2: {factor: 1.101, spot: 0.342}
      northamerica-south1: {factor: 1.09, spot: 0.550}
      southamerica-east1: {factor: 1.588, spot: 0.200}
      southamerica-west1: {factor: 1.43, spot: 0.328}
      us-central1: {factor: 1, spot: 0.494}
      us-east1: {factor: 1, spot: 0.494}
      us-east4: {factor: 1, spot: 0.443}
      us-east5: {factor: 1, spot: 0.281}
      us-south1: {factor: 1.18, spot: 0.198}
      us-west1: {factor: 1, spot: 0.494}
      us-west2: {factor: 1.202, spot: 0.519}
      us-west3: {factor: 1.202, spot: 0.180}
      us-west4: {factor: 1.126, spot: 0.547}
  n4a:
    vcpu: 0.02646
    gib: 0.00301
    memory: {standard: 4, highmem: 8, highcpu: 2}
    spot: 0.420
    regions:
      africa-south1: {factor: 1.101, spot: 0.400}
      asia-southeast1: {factor: 1.233, spot: 0.441}
      europe-west1: {factor: 1.101, spot: 0.441}
      europe-west2: {factor: 1.14, spot: 0.440}
      europe-west3: {factor: 1.18, spot: 0.440}
      europe-west4: {factor: 1.05, spot: 0.420}
      us-central1: {factor: 1, spot: 0.420}
      us-east1: {factor: 1, spot: 0.380}
      us-east4: {factor: 1, spot: 0.440}
      us-west1: {factor: 1, spot: 0.380}
  n4d:
    vcpu: 0.02911
    gib: 0.00331
    memory: {standard: 4, highmem: 8, highcpu: 2}
    spot: 0.485
    regions:
      africa-south1: {factor: 1.101, spot: 0.409}
      asia-east1: {factor: 1.158, spot: 0.344}
      asia-east2: {factor: 1.399, spot: 0.344}
      asia-northeast1: {factor: 1.284, spot: 0.344}
      asia-northeast2: {factor: 1.284, spot: 0.327}
      asia-northeast3: {factor: 1.284, spot: 0.327}
      asia-south1: {factor: 0.76, spot: 0.417}
      asia-south2: {factor: 1.04, spot: 0.362}
      asia-southeast1: {factor: 1.233, spot: 0.463}
      asia-southeast2: {factor: 1.24, spot: 0.400}
      australia-southeast1: {factor: 1.25, spot: 0.344}
      australia-southeast2: {factor: 1.21, spot: 0.400}
      europe-central2: {factor: 1.21, spot: 0.361}
      europe-north1: {factor: 1.101, spot: 0.344}
      europe-north2: {factor: 1.05, spot: 0.343}
      europe-southwest1: {factor: 1.1, spot: 0.400}
      europe-west1: {factor: 1.101, spot: 0.463}
      europe-west10: {factor: 1.18, spot: 0.344}
      europe-west12: {factor: 1.29, spot: 0.344}
      europe-west2: {factor: 1.14, spot: 0.398}
      europe-west3: {factor: 1.18, spot: 0.440}
      europe-west4: {factor: 1.05, spot: 0.398}
      europe-west6: {factor: 1.31, spot: 0.343}
      europe-west8: {factor: 1.16, spot: 0.344}
      europe-west9: {factor: 1.16, spot: 0.327}
      me-central1: {factor: 1.215, spot: 0.344}
      me-central2: {factor: 1.6, spot: 0.343}
      me-west1: {factor: 1.1, spot: 0.327}
      northamerica-northeast1: {factor: 1.101, spot: 0.363}
      northamerica-northeast2: {factor: 1.101, spot: 0.362}
      northamerica-south1: {factor: 1.09, spot: 0.361}
      southamerica-east1: {factor: 1.588, spot: 0.344}
      southamerica-west1: {factor: 1.43, spot: 0.344}
      us-central1: {factor: 1, spot: 0.485}
      us-east1: {factor: 1, spot: 0.344}
      us-east4: {factor: 1, spot: 0.462}
      us-east5: {factor: 1, spot: 0.440}
      us-south1: {factor: 1.18, spot: 0.360}
      us-west1: {factor: 1, spot: 0.344}
      us-west2: {factor: 1.202, spot: 0.344}
      us-west3: {factor: 1.202, spot: 0.398}
      us-west4: {factor: 1.126, spot: 0.420}
  t2a:
    vcpu: 0.0249
    gib: 0.0034
    memory: {standard: 4}
    spot: 0.426
    regions:
      asia-southeast1: {factor: 1.233, spot: 0.284}
      europe-west4: {factor: 1.05, spot: 0.597}
      us-central1: {factor: 1, spot: 0.426}
      us-east1: {factor: 1, spot: 0.426}
      us-west1: {factor: 1, spot: 0.426}
  t2d:
    vcpu: 0.027502
    gib: 0.003686
    memory: {standard: 4}
    spot: 0.373
    regions:
      africa-south1: {factor: 1.1, spot: 0.268}
      asia-east1: {factor: 1.158, spot: 0.283}
      asia-east2: {factor: 1.399, spot: 0.297}
      asia-northeast1: {factor: 1.283, spot: 0.195}
      asia-northeast2: {factor: 1.284, spot: 0.335}
      asia-northeast3: {factor: 1.284, spot: 0.090}
      asia-south1: {factor: 0.66, spot: 0.322}
      asia-south2: {factor: 1.201, spot: 0.161}
      asia-southeast1: {factor: 1.234, spot: 0.285}
      asia-southeast2: {factor: 1.345, spot: 0.200}
      australia-southeast1: {factor: 1.419, spot: 0.278}
      australia-southeast2: {factor: 1.419, spot: 0.144}
      europe-central2: {factor: 1.21, spot: 0.470}
      europe-north1: {factor: 1.101, spot: 0.282}
      europe-southwest1: {factor: 1.18, spot: 0.127}
      europe-west1: {factor: 1.1, spot: 0.299}
      europe-west10: {factor: 1.288, spot: 0.132}
      europe-west12: {factor: 1.29, spot: 0.194}
      europe-west2: {factor: 1.288, spot: 0.201}
      europe-west3: {factor: 1.288, spot: 0.369}
      europe-west4: {factor: 1.101, spot: 0.330}
      europe-west6: {factor: 1.31, spot: 0.272}
      europe-west8: {factor: 1.16, spot: 0.126}
      europe-west9: {factor: 1.16, spot: 0.259}
      me-central1: {factor: 1.215, spot: 0.204}
      me-central2: {factor: 1.6, spot: 0.120}
      me-west1: {factor: 1.1, spot: 0.316}
      northamerica-northeast1: {factor: 1.101, spot: 0.146}
      northamerica-northeast2: {factor: 1.101, spot: 0.175}
      southamerica-east1: {factor: 1.587, spot: 0.314}
      southamerica-west1: {factor: 1.43, spot: 0.126}
      us-central1: {factor: 1, spot: 0.373}
      us-east1: {factor: 1, spot: 0.373}
      us-east4: {factor: 1.126, spot: 0.333}
      us-east5: {factor: 1, spot: 0.235}
      us-south1: {factor: 1.18, spot: 0.139}
      us-west1: {factor: 1, spot: 0.373}
      us-west2: {factor: 1.201, spot: 0.253}
      us-west3: {factor: 1.201, spot: 0.263}
      us-west4: {factor: 1.126, spot: 0.284}
  c2:
    vcpu: 0.03398
    gib: 0.00455
    memory: {standard: 4}
    spot: 0.477
    regions:
      africa-south1: {factor: 1.1, spot: 0.090}
      asia-east1: {factor: 1.158, spot: 0.301}
      asia-east2: {factor: 1.399, spot: 0.294}
      asia-northeast1: {factor: 1.283, spot: 0.267}
      asia-northeast2: {factor: 1.283, spot: 0.483}
      asia-northeast3: {factor: 1.283, spot: 0.215}
      asia-south1: {factor: 1.201, spot: 0.422}
      asia-south2: {factor: 1.201, spot: 0.179}
      asia-southeast1: {factor: 1.234, spot: 0.519}
      asia-southeast2: {factor: 1.345, spot: 0.090}
      australia-southeast1: {factor: 1.419, spot: 0.548}
      australia-southeast2: {factor: 1.419, spot: 0.219}
      europe-central2: {factor: 1.21, spot: 0.138}
      europe-north1: {factor: 1.101, spot: 0.470}
      europe-north2: {factor: 1.05, spot: 0.090}
      europe-southwest1: {factor: 1.18, spot: 0.090}
      europe-west1: {factor: 1.1, spot: 0.518}
      europe-west10: {factor: 1.288, spot: 0.090}
      europe-west12: {factor: 1.29, spot: 0.091}
      europe-west2: {factor: 1.288, spot: 0.238}
      europe-west3: {factor: 1.288, spot: 0.252}
      europe-west4: {factor: 1.101, spot: 0.457}
      europe-west6: {factor: 1.31, spot: 0.402}
      europe-west8: {factor: 1.16, spot: 0.090}
      europe-west9: {factor: 1.16, spot: 0.090}
      me-central1: {factor: 1.215, spot: 0.091}
      me-central2: {factor: 1.6, spot: 0.090}
      me-west1: {factor: 1.1, spot: 0.094}
      northamerica-northeast1: {factor: 1.101, spot: 0.213}
      northamerica-northeast2: {factor: 1.101, spot: 0.090}
      southamerica-east1: {factor: 1.587, spot: 0.146}
      southamerica-west1: {factor: 1.43, spot: 0.110}
      us-central1: {factor: 1, spot: 0.477}
      us-east1: {factor: 1, spot: 0.477}
      us-east4: {factor: 1.126, spot: 0.379}
      us-east5: {factor: 1, spot: 0.131}
      us-south1: {factor: 1.18, spot: 0.090}
      us-west1: {factor: 1, spot: 0.477}
      us-west2: {factor: 1.201, spot: 0.244}
      us-west3: {factor: 1.201, spot: 0.195}
      us-west4: {factor: 1.126, spot: 0.256}
  c2d:
    vcpu: 0.029563
    gib: 0.003959
    memory: {standard: 4, highmem: 8, highcpu: 2}
    spot: 0.336
    regions:
      africa-south1: {factor: 1.101, spot: 0.196}
      asia-east1: {factor: 1.158, spot: 0.219}
      asia-east2: {factor: 1.399, spot: 0.162}
      asia-northeast1: {factor: 1.284, spot: 0.358}
      asia-northeast2: {factor: 1.284, spot: 0.131}
      asia-northeast3: {factor: 1.284, spot: 0.145}
      asia-south1: {factor: 0.66, spot: 0.341}
      asia-south2: {factor: 1.201, spot: 0.153}
      asia-southeast1: {factor: 1.234, spot: 0.414}
      asia-southeast2: {factor: 1.345, spot: 0.090}
      australia-southeast1: {factor: 1.419, spot: 0.110}
      australia-southeast2: {factor: 1.419, spot: 0.109}
      europe-central2: {factor: 1.211, spot: 0.134}
      europe-north1: {factor: 1.101, spot: 0.090}
      europe-southwest1: {factor: 1.18, spot: 0.156}
      europe-west1: {factor: 1.101, spot: 0.128}
      europe-west10: {factor: 1.288, spot: 0.090}
      europe-west12: {factor: 1.29, spot: 0.126}
      europe-west2: {factor: 1.288, spot: 0.352}
      europe-west3: {factor: 1.288, spot: 0.265}
      europe-west4: {factor: 1.101, spot: 0.386}
      europe-west6: {factor: 1.31, spot: 0.090}
      europe-west8: {factor: 1.16, spot: 0.147}
      europe-west9: {factor: 1.16, spot: 0.137}
      me-central1: {factor: 1.215, spot: 0.091}
      me-central2: {factor: 1.6, spot: 0.091}
      me-west1: {factor: 1.1, spot: 0.303}
      northamerica-northeast1: {factor: 1.101, spot: 0.281}
      northamerica-northeast2: {factor: 1.101, spot: 0.182}
      southamerica-east1: {factor: 1.588, spot: 0.134}
      southamerica-west1: {factor: 1.43, spot: 0.090}
      us-central1: {factor: 1, spot: 0.336}
      us-east1: {factor: 1, spot: 0.336}
      us-east4: {factor: 1.126, spot: 0.239}
      us-east5: {factor: 1, spot: 0.110}
      us-south1: {factor: 1.18, spot: 0.090}
      us-west1: {factor: 1, spot: 0.336}
      us-west2: {factor: 1.202, spot: 0.197}
      us-west3: {factor: 1.202, spot: 0.110}
      us-west4: {factor: 1.126, spot: 0.171}
  c3:
    vcpu: 0.03465
    gib: 0.003938
    memory: {standard: 4, highmem: 8, highcpu: 2}
    spot: 0.245
    regions:
      africa-south1: {factor: 1.101, spot: 0.112}
      asia-east1: {factor: 1.158, spot: 0.241}
      asia-east2: {factor: 1.399, spot: 0.147}
      asia-northeast1: {factor: 1.284, spot: 0.150}
      asia-northeast2: {factor: 1.284, spot: 0.111}
      asia-northeast3: {factor: 1.284, spot: 0.301}
      asia-south1: {factor: 1.04, spot: 0.159}
      asia-south2: {factor: 1.04, spot: 0.138}
      asia-southeast1: {factor: 1.234, spot: 0.470}
      asia-southeast2: {factor: 1.345, spot: 0.194}
      australia-southeast1: {factor: 1.25, spot: 0.266}
      australia-southeast2: {factor: 1.3, spot: 0.195}
      europe-central2: {factor: 1.21, spot: 0.160}
      europe-north1: {factor: 1.101, spot: 0.240}
      europe-southwest1: {factor: 1.18, spot: 0.090}
      europe-west1: {factor: 1.101, spot: 0.382}
      europe-west10: {factor: 1.18, spot: 0.129}
      europe-west12: {factor: 1.29, spot: 0.101}
      europe-west2: {factor: 1.14, spot: 0.600}
      europe-west3: {factor: 1.18, spot: 0.354}
      europe-west4: {factor: 1.05, spot: 0.422}
      europe-west6: {factor: 1.31, spot: 0.099}
      europe-west8: {factor: 1.16, spot: 0.105}
      europe-west9: {factor: 1.16, spot: 0.313}
      me-central1: {factor: 1.215, spot: 0.095}
      me-central2: {factor: 1.6, spot: 0.165}
      me-west1: {factor: 1.1, spot: 0.196}
      northamerica-northeast1: {factor: 1.101, spot: 0.292}
      northamerica-northeast2: {factor: 1.101, spot: 0.093}
      southamerica-east1: {factor: 1.588, spot: 0.106}
      southamerica-west1: {factor: 1.43, spot: 0.093}
      us-central1: {factor: 1, spot: 0.245}
      us-east1: {factor: 1, spot: 0.245}
      us-east4: {factor: 1, spot: 0.284}
      us-east5: {factor: 1, spot: 0.307}
      us-south1: {factor: 1.18, spot: 0.106}
      us-west1: {factor: 1, spot: 0.245}
      us-west2: {factor: 1.202, spot: 0.190}
      us-west3: {factor: 1.202, spot: 0.600}
      us-west4: {factor: 1.126, spot: 0.344}
  c3d:
    vcpu: 0.029563
    gib: 0.003959
    memory: {standard: 4, highmem: 8, highcpu: 2}
    spot: 0.223
    regions:
      africa-south1: {factor: 1.101, spot: 0.158}
      asia-east1: {factor: 1.158, spot: 0.363}
      asia-east2: {factor: 1.399, spot: 0.227}
      asia-northeast1: {factor: 1.284, spot: 0.133}
      asia-northeast2: {factor: 1.284, spot: 0.133}
      asia-northeast3: {factor: 1.284, spot: 0.133}
      asia-south1: {factor: 1.04, spot: 0.341}
      asia-south2: {factor: 1.04, spot: 0.153}
      asia-southeast1: {factor: 1.234, spot: 0.474}
      asia-southeast2: {factor: 1.345, spot: 0.133}
      australia-southeast1: {factor: 1.25, spot: 0.135}
      australia-southeast2: {factor: 1.3, spot: 0.210}
      europe-central2: {factor: 1.21, spot: 0.141}
      europe-north1: {factor: 1.101, spot: 0.488}
      europe-north2: {factor: 1.05, spot: 0.222}
      europe-southwest1: {factor: 1.18, spot: 0.133}
      europe-west1: {factor: 1.101, spot: 0.258}
      europe-west10: {factor: 1.18, spot: 0.156}
      europe-west12: {factor: 1.29, spot: 0.181}
      europe-west2: {factor: 1.14, spot: 0.441}
      europe-west3: {factor: 1.18, spot: 0.520}
      europe-west4: {factor: 1.05, spot: 0.523}
      europe-west6: {factor: 1.31, spot: 0.142}
      europe-west8: {factor: 1.16, spot: 0.181}
      europe-west9: {factor: 1.16, spot: 0.133}
      me-central1: {factor: 1.215, spot: 0.181}
      me-central2: {factor: 1.6, spot: 0.211}
      me-west1: {factor: 1.1, spot: 0.228}
      northamerica-northeast1: {factor: 1.101, spot: 0.133}
      northamerica-northeast2: {factor: 1.101, spot: 0.133}
      northamerica-south1: {factor: 1.09, spot: 0.263}
      southamerica-east1: {factor: 1.588, spot: 0.227}
      southamerica-west1: {factor: 1.43, spot: 0.181}
      us-central1: {factor: 1, spot: 0.223}
      us-east1: {factor: 1, spot: 0.223}
      us-east4: {factor: 1, spot: 0.413}
      us-east5: {factor: 1.126, spot: 0.485}
      us-south1: {factor: 1.18, spot: 0.133}
      us-west1: {factor: 1, spot: 0.223}
      us-west2: {factor: 1.202, spot: 0.248}
      us-west3: {factor: 1.202, spot: 0.133}
      us-west4: {factor: 1.126, spot: 0.187}
  c4:
    vcpu: 0.03465
    gib: 0.003938
    memory: {standard: 3.75, highmem: 7.75, highcpu: 2}
    spot: 0.600
    regions:
      africa-south1: {factor: 1.101, spot: 0.549}
      asia-east1: {factor: 1.158, spot: 0.546}
      asia-east2: {factor: 1.399, spot: 0.471}
      asia-northeast1: {factor: 1.284, spot: 0.523}
      asia-northeast2: {factor: 1.284, spot: 0.313}
      asia-northeast3: {factor: 1.284, spot: 0.374}
      asia-south1: {factor: 1.04, spot: 0.501}
      asia-south2: {factor: 1.04, spot: 0.461}
      asia-southeast1: {factor: 1.234, spot: 0.462}
      asia-southeast2: {factor: 1.345, spot: 0.244}
      asia-southeast3: {factor: 1.05, spot: 0.308}
      australia-southeast1: {factor: 1.25, spot: 0.442}
      australia-southeast2: {factor: 1.3, spot: 0.367}
      europe-central2: {factor: 1.21, spot: 0.318}
      europe-north1: {factor: 1.101, spot: 0.284}
      europe-north2: {factor: 1.05, spot: 0.451}
      europe-southwest1: {factor: 1.18, spot: 0.297}
      europe-west1: {factor: 1.101, spot: 0.548}
      europe-west10: {factor: 1.18, spot: 0.496}
      europe-west12: {factor: 1.29, spot: 0.221}
      europe-west2: {factor: 1.14, spot: 0.368}
      europe-west3: {factor: 1.18, spot: 0.398}
      europe-west4: {factor: 1.05, spot: 0.361}
      europe-west6: {factor: 1.31, spot: 0.547}
      europe-west8: {factor: 1.16, spot: 0.451}
      europe-west9: {factor: 1.16, spot: 0.222}
      me-central1: {factor: 1.215, spot: 0.401}
      me-central2: {factor: 1.6, spot: 0.146}
      me-west1: {factor: 1.1, spot: 0.147}
      northamerica-northeast1: {factor: 1.101, spot: 0.201}
      northamerica-northeast2: {factor: 1.101, spot: 0.472}
      northamerica-south1: {factor: 1.09, spot: 0.361}
      southamerica-east1: {factor: 1.588, spot: 0.355}
      southamerica-west1: {factor: 1.43, spot: 0.462}
      us-central1: {factor: 1, spot: 0.600}
      us-east1: {factor: 1, spot: 0.600}
      us-east4: {factor: 1, spot: 0.600}
      us-east5: {factor: 1, spot: 0.575}
      us-south1: {factor: 1.18, spot: 0.333}
      us-west1: {factor: 1, spot: 0.600}
      us-west2: {factor: 1.202, spot: 0.340}
      us-west3: {factor: 1.202, spot: 0.426}
      us-west4: {factor: 1.126, spot: 0.522}
  c4a:
    vcpu: 0.03086
    gib: 0.00351
    memory: {standard: 4, highmem: 8, highcpu: 2}
    spot: 0.432
    regions:
      asia-east1: {factor: 1.158, spot: 0.438}
      asia-northeast1: {factor: 1.284, spot: 0.524}
      asia-south1: {factor: 1.04, spot: 0.352}
      asia-southeast1: {factor: 1.234, spot: 0.522}
      australia-southeast1: {factor: 1.25, spot: 0.324}
      australia-southeast2: {factor: 1.3, spot: 0.317}
      europe-central2: {factor: 1.21, spot: 0.399}
      europe-north1: {factor: 1.101, spot: 0.237}
      europe-north2: {factor: 1.05, spot: 0.429}
      europe-southwest1: {factor: 1.18, spot: 0.429}
      europe-west1: {factor: 1.101, spot: 0.359}
      europe-west2: {factor: 1.14, spot: 0.452}
      europe-west3: {factor: 1.18, spot: 0.341}
      europe-west4: {factor: 1.05, spot: 0.158}
      me-central2: {factor: 1.6, spot: 0.414}
      northamerica-northeast1: {factor: 1.101, spot: 0.400}
      northamerica-northeast2: {factor: 1.101, spot: 0.400}
      northamerica-south1: {factor: 1.09, spot: 0.219}
      southamerica-west1: {factor: 1.43, spot: 0.400}
      us-central1: {factor: 1, spot: 0.432}
      us-east1: {factor: 1, spot: 0.432}
      us-east4: {factor: 1, spot: 0.578}
      us-east5: {factor: 1, spot: 0.308}
      us-south1: {factor: 1.18, spot: 0.324}
      us-west1: {factor: 1, spot: 0.432}
      us-west2: {factor: 1.202, spot: 0.352}
      us-west4: {factor: 1.126, spot: 0.461}
  c4d:
    vcpu: 0.032703
    gib: 0.003753
    memory: {standard: 3.875, highmem: 7.875, highcpu: 1.875}
    spot: 0.351
    regions:
      asia-east1: {factor: 1.158, spot: 0.398}
      asia-northeast1: {factor: 1.284, spot: 0.420}
      asia-south1: {factor: 1.04, spot: 0.389}
      asia-southeast1: {factor: 1.234, spot: 0.344}
      europe-west1: {factor: 1.101, spot: 0.496}
      europe-west2: {factor: 1.14, spot: 0.363}
      europe-west3: {factor: 1.18, spot: 0.494}
      europe-west4: {factor: 1.05, spot: 0.398}
      europe-west9: {factor: 1.16, spot: 0.398}
      us-central1: {factor: 1, spot: 0.351}
      us-east1: {factor: 1, spot: 0.351}
      us-east4: {factor: 1, spot: 0.424}
      us-east5: {factor: 1, spot: 0.398}
      us-west1: {factor: 1, spot: 0.351}
      us-west3: {factor: 1.202, spot: 0.398}
      us-west4: {factor: 1.126, spot: 0.243}
  c4n:
    vcpu: 0.05544
    gib: 0.006301
    memory: {standard: 3.75, highmem: 7.75, highcpu: 2}
    spot: 0.400
    regions:
      europe-west2: {factor: 1.14, spot: 0.400}
      us-central1: {factor: 1, spot: 0.400}
      us-east1: {factor: 1, spot: 0.400}
      us-east5: {factor: 1, spot: 0.400}
      us-west1: {factor: 1, spot: 0.400}
  h3:
    spot: 0.546
    regions:
      africa-south1: {factor: 1.101, spot: 0.166}
      asia-east1: {factor: 1.158, spot: 0.139}
      asia-east2: {factor: 1.399, spot: 0.140}
      asia-northeast1: {factor: 1.284, spot: 0.379}
      asia-northeast2: {factor: 1.284, spot: 0.139}
      asia-northeast3: {factor: 1.284, spot: 0.139}
      asia-south1: {factor: 1.04, spot: 0.139}
      asia-south2: {factor: 1.04, spot: 0.156}
      asia-southeast1: {factor: 1.234, spot: 0.139}
      asia-southeast2: {factor: 1.345, spot: 0.139}
      australia-southeast1: {factor: 1.25, spot: 0.190}
      australia-southeast2: {factor: 1.3, spot: 0.139}
      europe-central2: {factor: 1.21, spot: 0.404}
      europe-north1: {factor: 1.101, spot: 0.379}
      europe-southwest1: {factor: 1.18, spot: 0.238}
      europe-west1: {factor: 1.101, spot: 0.379}
      europe-west10: {factor: 1.18, spot: 0.311}
      europe-west12: {factor: 1.29, spot: 0.190}
      europe-west2: {factor: 1.14, spot: 0.140}
      europe-west3: {factor: 1.18, spot: 0.139}
      europe-west4: {factor: 1.05, spot: 0.302}
      europe-west6: {factor: 1.31, spot: 0.149}
      europe-west8: {factor: 1.16, spot: 0.190}
      europe-west9: {factor: 1.16, spot: 0.140}
      me-central1: {factor: 1.215, spot: 0.238}
      me-central2: {factor: 1.6, spot: 0.139}
      me-west1: {factor: 1.1, spot: 0.238}
      northamerica-northeast1: {factor: 1.101, spot: 0.154}
      northamerica-northeast2: {factor: 1.101, spot: 0.379}
      southamerica-east1: {factor: 1.588, spot: 0.190}
      southamerica-west1: {factor: 1.43, spot: 0.190}
      us-central1: {factor: 1, spot: 0.546}
      us-east1: {factor: 1, spot: 0.546}
      us-east4: {factor: 1, spot: 0.139}
      us-east5: {factor: 1.126, spot: 0.139}
      us-south1: {factor: 1.18, spot: 0.238}
      us-west1: {factor: 1, spot: 0.546}
      us-west2: {factor: 1.202, spot: 0.139}
      us-west3: {factor: 1.202, spot: 0.139}
      us-west4: {factor: 1.126, spot: 0.139}
  m1:
    spot: 0.175
    regions:
      africa-south1: {factor: 1.103, spot: 0.090}
      asia-east1: {factor: 1.161, spot: 0.144}
      asia-east2: {factor: 1.4, spot: 0.090}
      asia-northeast1: {factor: 1.218, spot: 0.151}
      asia-northeast2: {factor: 1.223, spot: 0.090}
      asia-northeast3: {factor: 1.223, spot: 0.090}
      asia-south1: {factor: 1.147, spot: 0.098}
      asia-south2: {factor: 1.147, spot: 0.090}
      asia-southeast1: {factor: 1.178, spot: 0.159}
      asia-southeast2: {factor: 1.284, spot: 0.090}
      australia-southeast1: {factor: 1.355, spot: 0.090}
      australia-southeast2: {factor: 1.42, spot: 0.090}
      europe-central2: {factor: 1.229, spot: 0.090}
      europe-north1: {factor: 1.051, spot: 0.129}
      europe-north2: {factor: 1.05, spot: 0.090}
      europe-southwest1: {factor: 1.18, spot: 0.091}
      europe-west1: {factor: 1.103, spot: 0.165}
      europe-west10: {factor: 1.229, spot: 0.120}
      europe-west12: {factor: 1.229, spot: 0.090}
      europe-west2: {factor: 1.229, spot: 0.090}
      europe-west3: {factor: 1.229, spot: 0.112}
      europe-west4: {factor: 1.051, spot: 0.109}
      europe-west6: {factor: 1.31, spot: 0.090}
      europe-west8: {factor: 1.16, spot: 0.110}
      europe-west9: {factor: 1.16, spot: 0.090}
      me-central1: {factor: 1.215, spot: 0.091}
      me-central2: {factor: 1.6, spot: 0.090}
      me-west1: {factor: 1.1, spot: 0.191}
      northamerica-northeast1: {factor: 1.051, spot: 0.090}
      northamerica-northeast2: {factor: 1.1, spot: 0.123}
      northamerica-south1: {factor: 1.09, spot: 0.090}
      southamerica-east1: {factor: 1.511, spot: 0.108}
      southamerica-west1: {factor: 1.43, spot: 0.090}
      us-central1: {factor: 1, spot: 0.175}
      us-east1: {factor: 1, spot: 0.175}
      us-east4: {factor: 1.135, spot: 0.209}
      us-east5: {factor: 1, spot: 0.090}
      us-south1: {factor: 1.18, spot: 0.127}
      us-west1: {factor: 1, spot: 0.175}
      us-west2: {factor: 1.147, spot: 0.129}
      us-west3: {factor: 1.147, spot: 0.090}
      us-west4: {factor: 1.129, spot: 0.090}
  m2:
    regions:
      africa-south1: {factor: 1.103}
      asia-east1: {factor: 1.161}
      asia-east2: {factor: 1.4}
      asia-northeast1: {factor: 1.217}
      asia-northeast2: {factor: 1.222}
      asia-northeast3: {factor: 1.222}
      asia-south1: {factor: 1.147}
      asia-south2: {factor: 1.147}
      asia-southeast1: {factor: 1.178}
      asia-southeast2: {factor: 1.284}
      australia-southeast1: {factor: 1.355}
      australia-southeast2: {factor: 1.42}
      europe-central2: {factor: 1.229}
      europe-north1: {factor: 1.051}
      europe-north2: {factor: 1.05}
      europe-southwest1: {factor: 1.18}
      europe-west1: {factor: 1.103}
      europe-west10: {factor: 1.229}
      europe-west12: {factor: 1.229}
      europe-west2: {factor: 1.229}
      europe-west3: {factor: 1.229}
      europe-west4: {factor: 1.051}
      europe-west6: {factor: 1.31}
      europe-west8: {factor: 1.16}
      europe-west9: {factor: 1.16}
      me-central1: {factor: 1.215}
      me-central2: {factor: 1.6}
      me-west1: {factor: 1.1}
      northamerica-northeast1: {factor: 1.051}
      northamerica-northeast2: {factor: 1.1}
      northamerica-south1: {factor: 1.09}
      southamerica-east1: {factor: 1.511}
      southamerica-west1: {factor: 1.43}
      us-central1: {factor: 1}
      us-east1: {factor: 1}
      us-east4: {factor: 1.135}
      us-east5: {factor: 1}
      us-south1: {factor: 1.18}
      us-west1: {factor: 1}
      us-west2: {factor: 1.147}
      us-west3: {factor: 1.147}
      us-west4: {factor: 1.129}
  m3:
    spot: 0.579
    regions:
      africa-south1: {factor: 1.101, spot: 0.144}
      asia-east1: {factor: 1.158, spot: 0.106}
      asia-east2: {factor: 1.399, spot: 0.091}
      asia-northeast1: {factor: 1.284, spot: 0.090}
      asia-northeast2: {factor: 1.284, spot: 0.106}
      asia-northeast3: {factor: 1.284, spot: 0.274}
      asia-south1: {factor: 1.041, spot: 0.090}
      asia-south2: {factor: 1.041, spot: 0.090}
      asia-southeast1: {factor: 1.234, spot: 0.109}
      asia-southeast2: {factor: 1.345, spot: 0.126}
      asia-southeast3: {factor: 1.051, spot: 0.300}
      australia-southeast1: {factor: 1.25, spot: 0.107}
      australia-southeast2: {factor: 1.3, spot: 0.132}
      europe-central2: {factor: 1.21, spot: 0.175}
      europe-north1: {factor: 1.101, spot: 0.090}
      europe-southwest1: {factor: 1.18, spot: 0.130}
      europe-west1: {factor: 1.101, spot: 0.321}
      europe-west10: {factor: 1.179, spot: 0.157}
      europe-west12: {factor: 1.29, spot: 0.091}
      europe-west2: {factor: 1.139, spot: 0.107}
      europe-west3: {factor: 1.179, spot: 0.104}
      europe-west4: {factor: 1.051, spot: 0.091}
      europe-west6: {factor: 1.31, spot: 0.094}
      europe-west8: {factor: 1.16, spot: 0.090}
      europe-west9: {factor: 1.16, spot: 0.090}
      me-central1: {factor: 1.215, spot: 0.121}
      me-central2: {factor: 1.6, spot: 0.091}
      me-west1: {factor: 1.1, spot: 0.149}
      northamerica-northeast1: {factor: 1.101, spot: 0.100}
      northamerica-northeast2: {factor: 1.101, spot: 0.090}
      southamerica-east1: {factor: 1.588, spot: 0.090}
      southamerica-west1: {factor: 1.43, spot: 0.090}
      us-central1: {factor: 1, spot: 0.579}
      us-east1: {factor: 1, spot: 0.579}
      us-east4: {factor: 0.997, spot: 0.164}
      us-east5: {factor: 1.126, spot: 0.090}
      us-south1: {factor: 1.18, spot: 0.091}
      us-west1: {factor: 1, spot: 0.579}
      us-west2: {factor: 1.202, spot: 0.090}
      us-west3: {factor: 1.202, spot: 0.149}
      us-west4: {factor: 1.126, spot: 0.143}
  m4:
    spot: 0.550
    regions:
      africa-south1: {factor: 1.14, spot: 0.213}
      asia-east1: {factor: 1.28, spot: 0.181}
      asia-east2: {factor: 1.549, spot: 0.133}
      asia-northeast1: {factor: 1.3, spot: 0.148}
      asia-northeast2: {factor: 1.3, spot: 0.148}
      asia-northeast3: {factor: 1.3, spot: 0.148}
      asia-south1: {factor: 1.03, spot: 0.314}
      asia-south2: {factor: 1.03, spot: 0.133}
      asia-southeast1: {factor: 1.25, spot: 0.550}
      asia-southeast2: {factor: 1.451, spot: 0.133}
      asia-southeast3: {factor: 1.05, spot: 0.292}
      australia-southeast1: {factor: 1.3, spot: 0.344}
      australia-southeast2: {factor: 1.3, spot: 0.133}
      europe-central2: {factor: 1.431, spot: 0.133}
      europe-north1: {factor: 1.199, spot: 0.133}
      europe-north2: {factor: 1.16, spot: 0.137}
      europe-southwest1: {factor: 1.2, spot: 0.133}
      europe-west1: {factor: 1.14, spot: 0.550}
      europe-west10: {factor: 1.199, spot: 0.181}
      europe-west12: {factor: 1.25, spot: 0.133}
      europe-west2: {factor: 1.21, spot: 0.219}
      europe-west3: {factor: 1.14, spot: 0.475}
      europe-west4: {factor: 1.14, spot: 0.451}
      europe-west6: {factor: 1.54, spot: 0.133}
      europe-west8: {factor: 1.199, spot: 0.133}
      europe-west9: {factor: 1.26, spot: 0.133}
      me-central1: {factor: 1.241, spot: 0.132}
      me-central2: {factor: 1.6, spot: 0.181}
      me-west1: {factor: 1.221, spot: 0.227}
      northamerica-northeast1: {factor: 1.101, spot: 0.170}
      northamerica-northeast2: {factor: 1.101, spot: 0.181}
      northamerica-south1: {factor: 1.101, spot: 0.361}
      southamerica-east1: {factor: 1.59, spot: 0.211}
      southamerica-west1: {factor: 1.431, spot: 0.133}
      us-central1: {factor: 1, spot: 0.550}
      us-east1: {factor: 1, spot: 0.550}
      us-east4: {factor: 1, spot: 0.372}
      us-east5: {factor: 1, spot: 0.133}
      us-south1: {factor: 1.18, spot: 0.133}
      us-west1: {factor: 1, spot: 0.550}
      us-west2: {factor: 1.3, spot: 0.181}
      us-west3: {factor: 1.199, spot: 0.181}
      us-west4: {factor: 1, spot: 0.140}
  z3:
    spot: 0.431
    regions:
      africa-south1: {factor: 1.22, spot: 0.252}
      asia-east1: {factor: 1.113, spot: 0.272}
      asia-east2: {factor: 1.314, spot: 0.207}
      asia-northeast1: {factor: 1.289, spot: 0.315}
      asia-northeast2: {factor: 1.289, spot: 0.150}
      asia-northeast3: {factor: 1.289, spot: 0.172}
      asia-south1: {factor: 1.086, spot: 0.196}
      asia-south2: {factor: 1.086, spot: 0.280}
      asia-southeast1: {factor: 1.196, spot: 0.289}
      asia-southeast2: {factor: 1.303, spot: 0.192}
      australia-southeast1: {factor: 1.279, spot: 0.191}
      australia-southeast2: {factor: 1.314, spot: 0.286}
      europe-central2: {factor: 1.207, spot: 0.273}
      europe-north1: {factor: 1.101, spot: 0.266}
      europe-north2: {factor: 1.05, spot: 0.402}
      europe-southwest1: {factor: 1.18, spot: 0.153}
      europe-west1: {factor: 1.222, spot: 0.383}
      europe-west10: {factor: 1.279, spot: 0.190}
      europe-west12: {factor: 1.279, spot: 0.232}
      europe-west2: {factor: 1.157, spot: 0.346}
      europe-west3: {factor: 1.186, spot: 0.320}
      europe-west4: {factor: 1.064, spot: 0.263}
      europe-west6: {factor: 1.307, spot: 0.207}
      europe-west8: {factor: 1.16, spot: 0.196}
      europe-west9: {factor: 1.16, spot: 0.324}
      me-central1: {factor: 1.215, spot: 0.140}
      me-central2: {factor: 1.6, spot: 0.150}
      me-west1: {factor: 1.1, spot: 0.211}
      northamerica-northeast1: {factor: 1.101, spot: 0.206}
      northamerica-northeast2: {factor: 1.101, spot: 0.326}
      northamerica-south1: {factor: 1.09, spot: 0.402}
      southamerica-east1: {factor: 1.563, spot: 0.246}
      southamerica-west1: {factor: 1.43, spot: 0.150}
      us-central1: {factor: 1, spot: 0.431}
      us-east1: {factor: 1, spot: 0.431}
      us-east4: {factor: 1.029, spot: 0.280}
      us-east5: {factor: 1.09, spot: 0.489}
      us-south1: {factor: 1.18, spot: 0.237}
      us-west1: {factor: 1, spot: 0.431}
      us-west2: {factor: 1.202, spot: 0.248}
      us-west3: {factor: 1.202, spot: 0.276}
      us-west4: {factor: 1.119, spot: 0.248}
  a2:
    spot: 0.525
    regions:
      africa-south1: {factor: 1.308, spot: 0.136}
      asia-east1: {factor: 1.032, spot: 0.117}
      asia-east2: {factor: 1.286, spot: 0.090}
      asia-northeast1: {factor: 1.102, spot: 0.600}
      asia-northeast2: {factor: 1.102, spot: 0.091}
      asia-northeast3: {factor: 1.102, spot: 0.531}
      asia-south1: {factor: 1.177, spot: 0.142}
      asia-south2: {factor: 1.2, spot: 0.100}
      asia-southeast1: {factor: 1.093, spot: 0.600}
      asia-southeast2: {factor: 1.191, spot: 0.127}
      australia-southeast1: {factor: 1.29, spot: 0.091}
      australia-southeast2: {factor: 1.42, spot: 0.100}
      europe-central2: {factor: 1.195, spot: 0.090}
      europe-north1: {factor: 1.02, spot: 0.090}
      europe-southwest1: {factor: 1.18, spot: 0.099}
      europe-west1: {factor: 1.02, spot: 0.246}
      europe-west10: {factor: 1.54, spot: 0.170}
      europe-west12: {factor: 1.29, spot: 0.100}
      europe-west2: {factor: 1.195, spot: 0.090}
      europe-west3: {factor: 1.195, spot: 0.132}
      europe-west4: {factor: 1.02, spot: 0.452}
      europe-west6: {factor: 1.309, spot: 0.090}
      europe-west8: {factor: 1.16, spot: 0.100}
      europe-west9: {factor: 1.16, spot: 0.100}
      me-central1: {factor: 1.215, spot: 0.136}
      me-central2: {factor: 1.6, spot: 0.271}
      me-west1: {factor: 1.1, spot: 0.600}
      northamerica-northeast1: {factor: 1.066, spot: 0.090}
      southamerica-east1: {factor: 1.415, spot: 0.090}
      southamerica-west1: {factor: 1.43, spot: 0.170}
      us-central1: {factor: 1, spot: 0.525}
      us-east1: {factor: 1, spot: 0.525}
      us-east4: {factor: 1.071, spot: 0.600}
      us-east5: {factor: 1, spot: 0.398}
      us-south1: {factor: 1.18, spot: 0.099}
      us-west1: {factor: 1, spot: 0.525}
      us-west2: {factor: 1.177, spot: 0.090}
      us-west3: {factor: 1.177, spot: 0.600}
      us-west4: {factor: 1.071, spot: 0.462}
  a3:
    spot: 0.572
    regions:
      africa-south1: {factor: 1.306, spot: 0.109}
      asia-east1: {factor: 1.157, spot: 0.469}
      asia-east2: {factor: 1.397, spot: 0.109}
      asia-northeast1: {factor: 1.431, spot: 0.205}
      asia-northeast2: {factor: 1.284, spot: 0.092}
      asia-northeast3: {factor: 1.284, spot: 0.319}
      asia-south1: {factor: 1.041, spot: 0.409}
      asia-south2: {factor: 1.201, spot: 0.293}
      asia-southeast1: {factor: 1.291, spot: 0.448}
      asia-southeast2: {factor: 1.344, spot: 0.102}
      australia-southeast1: {factor: 1.251, spot: 0.251}
      australia-southeast2: {factor: 1.3, spot: 0.093}
      europe-central2: {factor: 1.288, spot: 0.104}
      europe-north1: {factor: 1.101, spot: 0.105}
      europe-southwest1: {factor: 1.18, spot: 0.092}
      europe-west1: {factor: 1.1, spot: 0.391}
      europe-west10: {factor: 1.537, spot: 0.109}
      europe-west12: {factor: 1.289, spot: 0.091}
      europe-west2: {factor: 1.14, spot: 0.104}
      europe-west3: {factor: 1.18, spot: 0.410}
      europe-west4: {factor: 1.272, spot: 0.392}
      europe-west6: {factor: 1.398, spot: 0.092}
      europe-west8: {factor: 1.16, spot: 0.164}
      europe-west9: {factor: 1.16, spot: 0.228}
      me-central1: {factor: 1.215, spot: 0.091}
      me-central2: {factor: 1.6, spot: 0.102}
      me-west1: {factor: 1.1, spot: 0.110}
      northamerica-northeast1: {factor: 1.101, spot: 0.093}
      northamerica-northeast2: {factor: 1.101, spot: 0.211}
      southamerica-east1: {factor: 1.587, spot: 0.092}
      southamerica-west1: {factor: 1.43, spot: 0.091}
      us-central1: {factor: 1, spot: 0.572}
      us-east1: {factor: 1, spot: 0.572}
      us-east4: {factor: 1.001, spot: 0.410}
      us-east5: {factor: 1.125, spot: 0.374}
      us-south1: {factor: 1.18, spot: 0.253}
      us-west1: {factor: 1, spot: 0.572}
      us-west2: {factor: 1.202, spot: 0.104}
      us-west3: {factor: 1.202, spot: 0.109}
      us-west4: {factor: 1.126, spot: 0.374}
  g2:
    spot: 0.562
    regions:
      africa-south1: {factor: 1.308, spot: 0.100}
      asia-east1: {factor: 1.158, spot: 0.473}
      asia-east2: {factor: 1.399, spot: 0.099}
      asia-northeast1: {factor: 1.284, spot: 0.600}
      asia-northeast2: {factor: 1.284, spot: 0.100}
      asia-northeast3: {factor: 1.284, spot: 0.298}
      asia-south1: {factor: 1.041, spot: 0.441}
      asia-south2: {factor: 1.146, spot: 0.267}
      asia-southeast1: {factor: 1.234, spot: 0.600}
      asia-southeast2: {factor: 1.345, spot: 0.099}
      australia-southeast1: {factor: 1.25, spot: 0.113}
      australia-southeast2: {factor: 1.3, spot: 0.127}
      europe-central2: {factor: 1.261, spot: 0.106}
      europe-north1: {factor: 1.101, spot: 0.099}
      europe-southwest1: {factor: 1.18, spot: 0.170}
      europe-west1: {factor: 1.101, spot: 0.459}
      europe-west10: {factor: 1.416, spot: 0.130}
      europe-west12: {factor: 1.29, spot: 0.100}
      europe-west2: {factor: 1.139, spot: 0.600}
      europe-west3: {factor: 1.179, spot: 0.600}
      europe-west4: {factor: 1.051, spot: 0.525}
      europe-west6: {factor: 1.368, spot: 0.579}
      europe-west8: {factor: 1.16, spot: 0.116}
      europe-west9: {factor: 1.16, spot: 0.170}
      me-central1: {factor: 1.215, spot: 0.170}
      me-central2: {factor: 1.6, spot: 0.519}
      me-west1: {factor: 1.1, spot: 0.116}
      northamerica-northeast1: {factor: 1.101, spot: 0.527}
      northamerica-northeast2: {factor: 1.101, spot: 0.538}
      southamerica-east1: {factor: 1.588, spot: 0.116}
      southamerica-west1: {factor: 1.43, spot: 0.100}
      us-central1: {factor: 1, spot: 0.562}
      us-east1: {factor: 1, spot: 0.562}
      us-east4: {factor: 0.997, spot: 0.441}
      us-east5: {factor: 1.126, spot: 0.100}
      us-south1: {factor: 1.18, spot: 0.170}
      us-west1: {factor: 1, spot: 0.562}
      us-west2: {factor: 1.202, spot: 0.100}
      us-west3: {factor: 1.202, spot: 0.100}
      us-west4: {factor: 1.126, spot: 0.581}
  g4:
    spot: 0.400
    regions:
      asia-east1: {factor: 1.3, spot: 0.400}
      asia-south1: {factor: 1.3, spot: 0.400}
      asia-south2: {factor: 1.3, spot: 0.400}
      asia-southeast1: {factor: 1.2, spot: 0.400}
      asia-southeast2: {factor: 1.345, spot: 0.400}
      europe-north1: {factor: 1.1, spot: 0.400}
      europe-west1: {factor: 1.1, spot: 0.400}
      europe-west10: {factor: 1.2, spot: 0.400}
      europe-west2: {factor: 1.2, spot: 0.400}
      europe-west4: {factor: 1.1, spot: 0.400}
      europe-west8: {factor: 1.2, spot: 0.400}
      me-central2: {factor: 1.2, spot: 0.400}
      us-central1: {factor: 1, spot: 0.400}
      us-east1: {factor: 1, spot: 0.400}
      us-east4: {factor: 1, spot: 0.400}
      us-east5: {factor: 1.1, spot: 0.400}
      us-south1: {factor: 1, spot: 0.400}
      us-west1: {factor: 1, spot: 0.400}
      us-west3: {factor: 1.1, spot: 0.400}
      us-west4: {factor: 1.1, spot: 0.400}

# On-demand price in us-central1 of the machine types that vcpu and gib do not describe, including
# their GPUs and local SSDs. The family's regions and spot apply to them.
machines:
  e2-medium: {vcpus: 2, hour: 0.033506}
  e2-micro: {vcpus: 2, hour: 0.008376}
  e2-small: {vcpus: 2, hour: 0.016753}
  n2-highmem-128: {hour: 7.706976}
  c3-highcpu-192-metal: {hour: 8.669056}
  c3-standard-4-lssd: {hour: 0.242704}
  c3-standard-8-lssd: {hour: 0.485408}
  c3-standard-22-lssd: {hour: 1.273228}
  c3-standard-44-lssd: {hour: 2.546455}
  c3-standard-88-lssd: {hour: 5.09291}
  c3-standard-176-lssd: {hour: 10.18582}
  c3d-highmem-8-lssd: {hour: 0.530976}
  c3d-highmem-16-lssd: {hour: 1.020856}
  c3d-highmem-30-lssd: {hour: 1.919242}
  c3d-highmem-60-lssd: {hour: 3.838484}
  c3d-highmem-90-lssd: {hour: 5.839917}
  c3d-highmem-180-lssd: {hour: 11.679834}
  c3d-highmem-360-lssd: {hour: 23.359668}
  c3d-standard-8-lssd: {hour: 0.404288}
  c3d-standard-16-lssd: {hour: 0.76748}
  c3d-standard-30-lssd: {hour: 1.444162}
  c3d-standard-60-lssd: {hour: 2.888324}
  c3d-standard-90-lssd: {hour: 4.414677}
  c3d-standard-180-lssd: {hour: 8.829354}
  c3d-standard-360-lssd: {hour: 17.658708}
  c4-highmem-2: {hour: 0.12837}
  c4-highmem-4-lssd: {hour: 0.34287}
  c4-highmem-8-lssd: {hour: 0.603548}
  c4-highmem-16-lssd: {hour: 1.207096}
  c4-highmem-24-lssd: {hour: 1.892835}
  c4-highmem-32-lssd: {hour: 2.496383}
  c4-highmem-48-lssd: {hour: 3.78567}
  c4-highmem-96-lssd: {hour: 7.57134}
  c4-highmem-144-lssd: {hour: 11.357011}
  c4-highmem-192-lssd: {hour: 15.142681}
  c4-highmem-288-lssd: {hour: 22.714021}
  c4-highmem-288-lssd-metal: {hour: 22.714021}
  c4-standard-2: {hour: 0.096866}
  c4-standard-4-lssd: {hour: 0.279862}
  c4-standard-8-lssd: {hour: 0.477532}
  c4-standard-16-lssd: {hour: 0.955064}
  c4-standard-24-lssd: {hour: 1.514787}
  c4-standard-32-lssd: {hour: 1.992319}
  c4-standard-48-lssd: {hour: 3.029574}
  c4-standard-96-lssd: {hour: 6.059148}
  c4-standard-144-lssd: {hour: 9.088723}
  c4-standard-192-lssd: {hour: 12.118297}
  c4-standard-288-lssd: {hour: 18.177445}
  c4-standard-288-lssd-metal: {hour: 18.177445}
  c4a-highmem-4-lssd: {hour: 0.297404}
  c4a-highmem-8-lssd: {hour: 0.594808}
  c4a-highmem-16-lssd: {hour: 1.189615}
  c4a-highmem-32-lssd: {hour: 2.255943}
  c4a-highmem-48-lssd: {hour: 3.445558}
  c4a-highmem-64-lssd: {hour: 4.635174}
  c4a-highmem-72-lssd: {hour: 5.229981}
  c4a-standard-4-lssd: {hour: 0.241244}
  c4a-standard-8-lssd: {hour: 0.482488}
  c4a-standard-16-lssd: {hour: 0.964975}
  c4a-standard-32-lssd: {hour: 1.806663}
  c4a-standard-48-lssd: {hour: 2.771638}
  c4a-standard-64-lssd: {hour: 3.736614}
  c4a-standard-72-lssd: {hour: 4.219101}
  c4d-highcpu-2: {hour: 0.076667}
  c4d-highcpu-4: {hour: 0.157087}
  c4d-highcpu-384-metal: {hour: 15.440715}
  c4d-highmem-2: {hour: 0.121707}
  c4d-highmem-4: {hour: 0.247168}
  c4d-highmem-8-lssd: {hour: 0.580281}
  c4d-highmem-16-lssd: {hour: 1.07837}
  c4d-highmem-32-lssd: {hour: 2.156739}
  c4d-highmem-48-lssd: {hour: 3.317301}
  c4d-highmem-64-lssd: {hour: 4.477862}
  c4d-highmem-96-lssd: {hour: 6.634601}
  c4d-highmem-192-lssd: {hour: 13.269203}
  c4d-highmem-384-lssd: {hour: 26.538405}
  c4d-highmem-384-metal: {hour: 24.088429}
  c4d-standard-2: {hour: 0.09168}
  c4d-standard-4: {hour: 0.187114}
  c4d-standard-8-lssd: {hour: 0.460174}
  c4d-standard-16-lssd: {hour: 0.838155}
  c4d-standard-32-lssd: {hour: 1.676311}
  c4d-standard-48-lssd: {hour: 2.596658}
  c4d-standard-64-lssd: {hour: 3.517005}
  c4d-standard-96-lssd: {hour: 5.193316}
  c4d-standard-192-lssd: {hour: 10.386631}
  c4d-standard-384-lssd: {hour: 20.773263}
  c4d-standard-384-metal: {hour: 18.323287}
  c4n-highmem-2: {hour: 0.205395}
  c4n-standard-2: {hour: 0.154987}
  h3-standard-88: {hour: 4.9236}
  m1-megamem-96: {hour: 10.65216}
  m1-ultramem-40: {hour: 6.2931}
  m1-ultramem-80: {hour: 12.5862}
  m1-ultramem-160: {hour: 25.1724}
  m2-hypermem-416: {hour: 67.2576}
  m2-megamem-416: {hour: 50.291328}
  m2-ultramem-208: {hour: 42.111936}
  m2-ultramem-416: {hour: 84.223872}
  m3-megamem-64: {hour: 7.2048}
  m3-megamem-128: {hour: 14.4096}
  m3-ultramem-32: {hour: 6.0912}
  m3-ultramem-64: {hour: 12.1824}
  m3-ultramem-128: {hour: 24.3648}
  m4-hypermem-16: {hour: 1.425814}
  m4-hypermem-32: {hour: 2.851629}
  m4-hypermem-64: {hour: 5.703258}
  m4-megamem-28: {hour: 2.211835}
  m4-megamem-56: {hour: 4.42367}
  m4-megamem-112: {hour: 8.847341}
  m4-megamem-224: {hour: 17.694682}
  m4-ultramem-56: {hour: 7.82375}
  m4-ultramem-112: {hour: 15.647501}
  m4-ultramem-224: {hour: 41.464127}
  z3-highmem-8-highlssd: {hour: 1.151931}
  z3-highmem-14-standardlssd: {hour: 1.769304}
  z3-highmem-16-highlssd: {hour: 2.303862}
  z3-highmem-22-highlssd: {hour: 3.250002}
  z3-highmem-22-standardlssd: {hour: 2.921235}
  z3-highmem-32-highlssd: {hour: 4.607724}
  z3-highmem-44-highlssd: {hour: 6.500005}
  z3-highmem-44-standardlssd: {hour: 5.513703}
  z3-highmem-88-highlssd: {hour: 13.000009}
  z3-highmem-88-standardlssd: {hour: 11.027407}
  z3-highmem-176-standardlssd: {hour: 22.054813}
  z3-highmem-192-highlssd-metal: {hour: 27.646347}
  a2-highgpu-1g: {vcpus: 12, hour: 3.673385}
  a2-highgpu-2g: {vcpus: 24, hour: 7.34677}
  a2-highgpu-4g: {vcpus: 48, hour: 14.69354}
  a2-highgpu-8g: {vcpus: 96, hour: 29.38708}
  a2-megagpu-16g: {vcpus: 96, hour: 55.739504}
  a2-ultragpu-1g: {vcpus: 12, hour: 5.068798}
  a2-ultragpu-2g: {vcpus: 24, hour: 10.137596}
  a2-ultragpu-4g: {vcpus: 48, hour: 20.275192}
  a2-ultragpu-8g: {vcpus: 96, hour: 40.550383}
  a3-highgpu-1g: {vcpus: 26, hour: 11.06125}
  a3-highgpu-2g: {vcpus: 52, hour: 22.1225}
  a3-highgpu-4g: {vcpus: 104, hour: 44.245}
  a3-highgpu-8g: {vcpus: 208, hour: 88.49}
  g2-standard-4: {hour: 0.706832}
  g2-standard-8: {hour: 0.853624}
  g2-standard-12: {hour: 1.000416}
  g2-standard-16: {hour: 1.147208}
  g2-standard-24: {hour: 2.000833}
  g2-standard-32: {hour: 1.734376}
  g2-standard-48: {hour: 4.001665}
  g2-standard-96: {hour: 8.00333}
  g4-standard-6: {hour: 0.559556}
  g4-standard-12: {hour: 1.124982}
  g4-standard-24: {hour: 2.249965}
  g4-standard-48: {hour: 4.49993}
  g4-standard-96: {hour: 8.99986}
  g4-standard-192: {hour: 17.99972}
  g4-standard-384: {hour: 35.99944}

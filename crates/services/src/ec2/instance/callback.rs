//! The user data for `aap_callback`.

use settle_engine::prelude::*;

use super::settings::encoded;

options! {
    pub(super) struct Callback {
        /// The controller's host. Its certificate is not checked.
        tower_address: Option<String>,
        /// The job template's id or name.
        job_template_id: Option<String>,
        /// The job template's callback key.
        host_config_key: Option<String> => secret(),
        /// Open WinRM over HTTPS instead, and make no callback.
        windows: bool => default("false"),
        /// With `windows`, the Administrator's password.
        set_password: Option<String> => secret(),
    }
}

/// The controller refuses the call until its inventory has the new host, hence the retries.
const CALL_BACK: &str = r#"for _ in 1 2 3 4 5 6 7 8 9 10; do
  curl --fail --silent --show-error --insecure --max-time 10 \
    --data-urlencode "host_config_key=$key" "$url" && exit 0
  sleep 60
done
exit 1
"#;

const OPEN_WINRM: &str = r"Enable-PSRemoting -Force -SkipNetworkProfileCheck
$certificate = New-SelfSignedCertificate -DnsName $env:COMPUTERNAME -CertStoreLocation Cert:\LocalMachine\My
New-Item WSMan:\localhost\Listener -Transport HTTPS -Address * -CertificateThumbPrint $certificate.Thumbprint -Force
Set-Item WSMan:\localhost\Service\Auth\Basic $true
New-NetFirewallRule -DisplayName 'WinRM over HTTPS' -Direction Inbound -Protocol TCP -LocalPort 5986 -Action Allow
";

impl Callback {
    pub fn script(self, context: &Reader<'_>) -> Result<String> {
        let parts = [self.tower_address, self.job_template_id, self.host_config_key].map(filled);
        if self.windows {
            if parts.iter().any(Option::is_some) {
                context.warn("With `aap_callback.windows` there is no callback, so `tower_address`, `job_template_id` and `host_config_key` have no effect.");
            }
            return Ok(windows(self.set_password.as_deref()));
        }
        if self.set_password.is_some() {
            context.warn("`aap_callback.set_password` has no effect without `windows`.");
        }
        let [Some(address), Some(template), Some(key)] = parts else {
            return Err(Finding::refused(
                "`aap_callback` needs `tower_address`, `job_template_id` and `host_config_key`",
            ));
        };
        Ok(linux(&address, &template, &key))
    }
}

fn linux(address: &str, template: &str, key: &str) -> String {
    let template: String = form_urlencoded::byte_serialize(template.as_bytes()).collect();
    let template = template.replace('+', "%20");
    let url = format!("https://{address}/api/v2/job_templates/{template}/callback/");
    let quoted = |text| shlex::Quoter::new().allow_nul(true).quote(text).unwrap_or_default();
    format!("#!/bin/sh\nurl={}\nkey={}\n{CALL_BACK}", quoted(&url), quoted(key))
}

fn windows(password: Option<&str>) -> String {
    // Encoded, no password can end the string or the <powershell> element.
    let set_password = password.map(|password| {
        format!(
            "$password = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('{}'))\n\
             Set-LocalUser Administrator -Password (ConvertTo-SecureString $password -AsPlainText -Force)\n",
            encoded(password)
        )
    });
    format!("<powershell>\n{}{OPEN_WINRM}</powershell>\n", set_password.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_the_user_gives_stays_text() {
        let script = super::linux("awx.example:8443", "web servers/1", "it's $(secret)");
        let words =
            shlex::split(script.lines().skip(1).take(2).collect::<Vec<_>>().join(" ").as_str());
        let url = "url=https://awx.example:8443/api/v2/job_templates/web%20servers%2F1/callback/";
        assert_eq!(words.unwrap(), [url, "key=it's $(secret)"]);
        assert_eq!(super::windows(Some("'</powershell>")).matches("</powershell>").count(), 1);
    }
}

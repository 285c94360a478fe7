//! `become`: who a task's module runs as. A variable outranks a keyword, which outranks a setting.

use crate::registry::Becoming;
use crate::scope::Keywords;
use crate::value::{Result, Value, fail};
use crate::variables::Variables;

/// What the keywords or the settings say, each under its name after `become_`.
#[derive(Default)]
pub struct Wishes {
    pub is_on: Option<Value>,
    pub user: Option<Value>,
    pub method: Option<Value>,
    pub exe: Option<Value>,
    pub flags: Option<Value>,
}

impl Variables<'_> {
    pub fn becoming(&self) -> Result<Option<Becoming>> {
        let settings = &self.store.settings.becoming;
        let variable =
            |names: &[&str]| self.keyword(names.iter().find_map(|name| self.get(name)).as_ref());
        let wish =
            |name: &str, keyword: fn(&Keywords) -> &Option<Value>, setting: &Option<Value>| {
                match variable(&[name])? {
                    None => self.inherited(keyword).map(|it| it.or_else(|| setting.clone())),
                    given => Ok(given),
                }
            };
        let text = |value: Option<Value>| {
            value.map(|it| it.to_text().map(|text| text.to_string())).transpose()
        };
        let is_on = wish("ansible_become", |it| &it.becoming.is_on, &settings.is_on)?;
        if !is_on.map_or(Ok(false), |it| it.switch()).map_err(|fault| fault.within("become"))? {
            return Ok(None);
        }
        let method =
            text(wish("ansible_become_method", |it| &it.becoming.method, &settings.method)?)?;
        let method = match method.as_deref().map(|it| it.trim_start_matches("ansible.builtin.")) {
            None | Some("sudo") => "sudo",
            Some("su") => "su",
            Some(other) => {
                return fail(format!("'become_method: {other}' is not supported; use sudo or su"));
            }
        };
        let names = ["ansible_become_pass", "ansible_become_password", "ansible_sudo_pass"];
        let password = text(variable(&names)?)?.filter(|password| !password.is_empty());
        if let Some(password) = &password {
            self.store.secrets.learn(password);
        }
        let user = text(wish("ansible_become_user", |it| &it.becoming.user, &settings.user)?)?;
        Ok(Some(Becoming {
            user: user.filter(|user| !user.is_empty()).unwrap_or_else(|| "root".into()),
            method,
            program: text(wish("ansible_become_exe", |it| &it.becoming.exe, &settings.exe)?)?,
            flags: text(wish("ansible_become_flags", |it| &it.becoming.flags, &settings.flags)?)?,
            password,
        }))
    }
}

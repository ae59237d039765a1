//! Records a VM's answers, and gives them again without it.

use crate::{Answer, Question, Vm};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A question with its answer.
pub type Exchange = (Question, Answer);

/// Passes questions on to a VM, and keeps them with their answers.
pub struct Recorder {
    vm: Rc<dyn Vm>,
    exchanges: RefCell<Vec<Exchange>>,
}

impl Recorder {
    /// Starts recording.
    pub fn new(vm: Rc<dyn Vm>) -> Self {
        Self { vm, exchanges: RefCell::default() }
    }

    pub(crate) fn exchanges(&self) -> Vec<Exchange> {
        self.exchanges.borrow().clone()
    }

    /// A VM that gives the answers recorded so far.
    pub fn replay(&self) -> Replay {
        Replay { exchanges: self.exchanges(), next: Cell::new(0), has_strayed: Cell::new(false) }
    }
}

impl Vm for Recorder {
    fn ask(&self, question: &Question) -> Answer {
        let answer = self.vm.ask(question);
        self.exchanges.borrow_mut().push((question.clone(), answer.clone()));
        answer
    }
}

/// Answers the recorded questions, in the recorded order.
pub struct Replay {
    exchanges: Vec<Exchange>,
    next: Cell<usize>,
    has_strayed: Cell<bool>,
}

impl Replay {
    /// Whether exactly the recorded questions were asked. The last of a compilation holds its code.
    pub fn was_followed(&self) -> bool {
        !self.has_strayed.get() && self.next.get() == self.exchanges.len()
    }
}

impl Vm for Replay {
    fn ask(&self, question: &Question) -> Answer {
        match self.exchanges.get(self.next.replace(self.next.get() + 1)) {
            Some((recorded, answer)) if recorded == question => answer.clone(),
            _ => {
                self.has_strayed.set(true);
                Answer::Nothing
            }
        }
    }
}
